/// Object storage with conditional writes.
@NullMarked
package dev.sediment.store;

import org.jspecify.annotations.NullMarked;
