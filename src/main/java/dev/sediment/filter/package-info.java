/// Row predicates.
@NullMarked
package dev.sediment.filter;

import org.jspecify.annotations.NullMarked;
