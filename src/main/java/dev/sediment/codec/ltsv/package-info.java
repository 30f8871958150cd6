/// Labeled tab-separated values.
@NullMarked
package dev.sediment.codec.ltsv;

import org.jspecify.annotations.NullMarked;
