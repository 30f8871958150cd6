/// The row model and its limits.
@NullMarked
package dev.sediment.event;

import org.jspecify.annotations.NullMarked;
