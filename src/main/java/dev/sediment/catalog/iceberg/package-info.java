/// Publishes Iceberg tables.
@NullMarked
package dev.sediment.catalog.iceberg;

import org.jspecify.annotations.NullMarked;
