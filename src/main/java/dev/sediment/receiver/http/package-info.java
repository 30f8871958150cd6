/// Receives OTLP logs and Fluentd's `in_http` requests over HTTP/1.
@NullMarked
package dev.sediment.receiver.http;

import org.jspecify.annotations.NullMarked;
