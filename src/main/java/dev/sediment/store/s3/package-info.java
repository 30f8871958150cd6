/// The object store on S3.
@NullMarked
package dev.sediment.store.s3;

import org.jspecify.annotations.NullMarked;
