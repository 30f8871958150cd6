/// Parses Avro, BigQuery and DDL schemas.
@NullMarked
package dev.sediment.schema.parse;

import org.jspecify.annotations.NullMarked;
