/// Byte and string utilities, exception types, and the retry and memory policies.
@NullMarked
package dev.sediment.util;

import org.jspecify.annotations.NullMarked;
