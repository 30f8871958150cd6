package dev.sediment.catalog.iceberg;

import module java.base;

import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/// A local [FileIO], since Iceberg's requires Hadoop. Iceberg loads this class by name.
public final class LocalFileIO implements FileIO {
  @Override
  public InputFile newInputFile(String location) {
    return org.apache.iceberg.Files.localInput(toFile(location));
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return org.apache.iceberg.Files.localOutput(toFile(location));
  }

  @Override
  public void deleteFile(String location) {
    try {
      Files.deleteIfExists(toFile(location).toPath());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public Map<String, String> properties() {
    return Map.of();
  }

  /// Other writers format a path as a `file:` URL, but never percent-encode it.
  private static File toFile(String location) {
    return new File(location.replaceFirst("^file:/*", "/"));
  }
}
