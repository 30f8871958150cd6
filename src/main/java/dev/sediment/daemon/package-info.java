/// Wires the daemon's components and manages their lifecycle.
@NullMarked
package dev.sediment.daemon;

import org.jspecify.annotations.NullMarked;
