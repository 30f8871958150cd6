/// Batch operations on tables.
@NullMarked
package dev.sediment.job;

import org.jspecify.annotations.NullMarked;
