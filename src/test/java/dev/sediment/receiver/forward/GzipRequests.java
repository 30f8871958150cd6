package dev.sediment.receiver.forward;

import module java.base;

/// Sends CompressedPackedForward requests through a [ForwardClient].
public final class GzipRequests {
  private GzipRequests() {}

  /// Like [ForwardClient#send], with gzip compression.
  public static void sendGzip(ForwardClient client, String tag, EntryBatch entries)
      throws IOException {
    var compressed = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(compressed)) {
      gzip.write(entries.getBytes(), 0, entries.getSizeBytes());
    }
    client.sendRequest(
        tag, compressed.toByteArray(), compressed.size(), entries.getEntryCount(), "gzip");
  }
}
