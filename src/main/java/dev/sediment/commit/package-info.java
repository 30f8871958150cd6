/// Atomic, idempotent changes to the files of a table.
@NullMarked
package dev.sediment.commit;

import org.jspecify.annotations.NullMarked;
