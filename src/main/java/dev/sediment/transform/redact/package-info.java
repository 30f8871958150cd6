/// Removes and masks values.
@NullMarked
package dev.sediment.transform.redact;

import org.jspecify.annotations.NullMarked;
