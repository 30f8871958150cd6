package dev.sediment.buffer.chunk;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import org.jspecify.annotations.Nullable;

/// Identifies a set of events of one table on disk: a chunk file, or a file derived from one. The
/// file name, `ID.TABLE.EVENTS.STATE`, contains all metadata needed at startup, so a backlog is
/// counted without opening its files.
///
/// @param createdMillis epoch milliseconds, strictly increasing within a buffer
/// @param randomId makes the id unique across daemons
public record Chunk(
    long createdMillis, long randomId, String table, long eventCount, long sizeBytes) {
  private static final Pattern FILE_NAME_PATTERN =
      Pattern.compile(
          "([0-9a-f]{12})([0-9a-f]{16})\\.((?:[\\w.*+-]|%\\p{XDigit}{2})+)\\.(\\d{1,18})\\.\\w+");

  public String getId() {
    return HexFormat.of().toHexDigits(createdMillis, 12) + HexFormat.of().toHexDigits(randomId);
  }

  public String getFileName(String state) {
    return getId() + "." + URLEncoder.encode(table, UTF_8) + "." + eventCount + "." + state;
  }

  /// Returns true if the chunk has neither events nor bytes.
  public boolean isEmpty() {
    return eventCount == 0 && sizeBytes == 0;
  }

  public Chunk withSize(long eventCount, long sizeBytes) {
    return new Chunk(createdMillis, randomId, table, eventCount, sizeBytes);
  }

  /// Returns the [#createdMillis] of the chunk with whose id `name` begins.
  public static long parseCreatedMillis(String name) {
    return HexFormat.fromHexDigitsToLong(name, 0, 12);
  }

  /// Returns the chunk that `fileName` names, with a size of 0, or null unless its suffix is
  /// `state`.
  public static @Nullable Chunk parseFileName(String fileName, String state) {
    Matcher matcher = fileName.endsWith("." + state) ? FILE_NAME_PATTERN.matcher(fileName) : null;
    if (matcher == null || !matcher.matches()) {
      return null;
    }
    long createdMillis = HexFormat.fromHexDigitsToLong(matcher.group(1));
    long randomId = HexFormat.fromHexDigitsToLong(matcher.group(2));
    String table = URLDecoder.decode(matcher.group(3), UTF_8).intern();
    return new Chunk(createdMillis, randomId, table, Long.parseLong(matcher.group(4)), 0);
  }

  /// Lists the entries of `directory` whose suffix is `state`, oldest first.
  public static List<Chunk> listChunks(Path directory, String state) throws IOException {
    List<Chunk> chunks = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
      for (Path file : files) {
        Chunk chunk = parseFileName(file.getFileName().toString(), state);
        if (chunk != null) {
          chunks.add(chunk.withSize(chunk.eventCount, file.toFile().length()));
        }
      }
    } catch (DirectoryIteratorException e) {
      throw e.getCause();
    }
    chunks.sort(Comparator.comparingLong(Chunk::createdMillis));
    return chunks;
  }
}
