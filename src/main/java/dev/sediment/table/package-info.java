/// Table definitions, and the layout of keys in the store.
@NullMarked
package dev.sediment.table;

import org.jspecify.annotations.NullMarked;
