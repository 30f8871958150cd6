/// Decodes the bodies of HTTP requests to entries.
@NullMarked
package dev.sediment.receiver.http.body;

import org.jspecify.annotations.NullMarked;
