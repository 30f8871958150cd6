/// The Fluentd forward protocol: server and client.
@NullMarked
package dev.sediment.receiver.forward;

import org.jspecify.annotations.NullMarked;
