/// Column types, and the stored schema that all writers of a table share.
@NullMarked
package dev.sediment.schema;

import org.jspecify.annotations.NullMarked;
