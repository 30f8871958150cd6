package dev.sediment.parquet.writer;

import module java.base;

import org.apache.commons.io.output.CountingOutputStream;
import org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;

/// A buffered local file. parquet-java's LocalOutputFile makes a system call every few kilobytes.
record BufferedOutputFile(Path path) implements OutputFile {
  @Override
  public PositionOutputStream create(long blockSizeHint) throws IOException {
    var out =
        new CountingOutputStream(new BufferedOutputStream(Files.newOutputStream(path), 128 << 10));
    return new DelegatingPositionOutputStream(out) {
      @Override
      public long getPos() {
        return out.getByteCount();
      }
    };
  }

  @Override
  public PositionOutputStream createOrOverwrite(long blockSizeHint) throws IOException {
    return create(blockSizeHint);
  }

  @Override
  public boolean supportsBlockSize() {
    return false;
  }

  @Override
  public long defaultBlockSize() {
    return 0;
  }
}
