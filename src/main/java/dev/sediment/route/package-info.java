/// Maps tags to tables.
@NullMarked
package dev.sediment.route;

import org.jspecify.annotations.NullMarked;
