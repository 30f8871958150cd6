package dev.sediment.receiver.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.util.ExceptionMessages;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// The unanswered requests, in a file that outlives the process. Not thread-safe.
///
/// ```
/// file  version:4  boot:4  slot...
/// slot  id:8  fingerprint:8  received:8
/// ```
///
/// Numbers are big-endian, and the id of a free slot is 0. The file is memory-mapped, so that an
/// event loop can clear a slot directly before it writes the response. It is never synced: after a
/// reboot a slot may be stale, so `boot`, a hash of the kernel's boot id, must match.
final class AttemptFile {
  static final String FILE_NAME = "http-attempts";
  static final int SLOT_COUNT = 4096;

  private static final Logger LOG = LoggerFactory.getLogger(AttemptFile.class);
  private static final int VERSION = 1;
  private static final int HEADER_BYTES = 2 * Integer.BYTES;
  private static final int SLOT_BYTES = 3 * Long.BYTES;
  static final int FILE_BYTES = HEADER_BYTES + SLOT_COUNT * SLOT_BYTES;

  /// What the attempts of one send share.
  ///
  /// @param id not 0
  /// @param fingerprint a checksum of the peer and the content
  record Send(long id, long fingerprint, long receivedMillis) {}

  private final ByteBuffer content;

  AttemptFile(ByteBuffer content, int bootHash) {
    this.content = content;
    if (content.getInt(0) != VERSION || content.getInt(Integer.BYTES) != bootHash) {
      content.put(HEADER_BYTES, new byte[FILE_BYTES - HEADER_BYTES]);
      content.putInt(0, VERSION).putInt(Integer.BYTES, bootHash);
    }
  }

  /// Falls back to the heap, so that a daemon can start on a full disk and deliver its backlog.
  static AttemptFile open(Buffer buffer) {
    Path file = buffer.getDirectory().resolve(FILE_NAME);
    try (var channel = buffer.getFileSystem().open(file, CREATE, READ, WRITE)) {
      // Allocates the blocks, because a store to a hole faults if the disk is full.
      var zeros = ByteBuffer.allocate((int) Math.max(0, FILE_BYTES - channel.size()));
      while (zeros.hasRemaining()) {
        channel.write(zeros, channel.size());
      }
      return new AttemptFile(
          channel.map(FileChannel.MapMode.READ_WRITE, 0, FILE_BYTES), readBootHash());
    } catch (IOException e) {
      LOG.warn(
          "Cannot map {}, so an HTTP retry after a restart may be stored twice: {}",
          file,
          ExceptionMessages.describe(e));
      return new AttemptFile(ByteBuffer.allocate(FILE_BYTES), 0);
    }
  }

  @Nullable Send readSlot(int slot) {
    int offset = getOffset(slot);
    long id = content.getLong(offset);
    return id == 0
        ? null
        : new Send(
            id, content.getLong(offset + Long.BYTES), content.getLong(offset + 2 * Long.BYTES));
  }

  void writeSlot(int slot, Send send) {
    int offset = getOffset(slot);
    content.putLong(offset + Long.BYTES, send.fingerprint());
    content.putLong(offset + 2 * Long.BYTES, send.receivedMillis());
    content.putLong(offset, send.id());
  }

  void clearSlot(int slot) {
    content.putLong(getOffset(slot), 0);
  }

  private static int getOffset(int slot) {
    return HEADER_BYTES + slot * SLOT_BYTES;
  }

  private static int readBootHash() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/random/boot_id"), UTF_8).hashCode();
    } catch (IOException _) {
      // Without a boot id, no earlier file is trusted.
      return ThreadLocalRandom.current().nextInt();
    }
  }
}
