/// Publishes Hive tables to Glue.
@NullMarked
package dev.sediment.catalog.glue;

import org.jspecify.annotations.NullMarked;
