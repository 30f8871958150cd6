/// Rewrites records according to a route.
@NullMarked
package dev.sediment.transform;

import org.jspecify.annotations.NullMarked;
