/// Generates DDL for query engines.
@NullMarked
package dev.sediment.catalog.ddl;

import org.jspecify.annotations.NullMarked;
