/// Publishes delivered files to catalogs. Writers only store a
/// [dev.sediment.catalog.FileNotification] before each file, so a catalog outage never blocks them.
@NullMarked
package dev.sediment.catalog;

import org.jspecify.annotations.NullMarked;
