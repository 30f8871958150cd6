/// The durable queue between receivers and conversion.
///
/// A connection's [dev.sediment.buffer.BufferAppender] encodes requests into frames on its event
/// loop. One thread writes and syncs all chunks; another spools and decompresses large requests.
@NullMarked
package dev.sediment.buffer;

import org.jspecify.annotations.NullMarked;
