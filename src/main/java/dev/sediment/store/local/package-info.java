/// The object store in a local directory.
@NullMarked
package dev.sediment.store.local;

import org.jspecify.annotations.NullMarked;
