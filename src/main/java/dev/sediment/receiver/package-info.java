/// Listeners, TLS and limits that all protocols share.
@NullMarked
package dev.sediment.receiver;

import org.jspecify.annotations.NullMarked;
