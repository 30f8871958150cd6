/// Decodes OTLP logs, in protobuf and JSON, to entries.
@NullMarked
package dev.sediment.receiver.http.otlp;

import org.jspecify.annotations.NullMarked;
