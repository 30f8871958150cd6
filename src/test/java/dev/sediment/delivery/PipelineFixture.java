package dev.sediment.delivery;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/// Gives each test an unstarted harness, and closes the last one assigned.
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class PipelineFixture {
  @TempDir Path tempDirectory;

  PipelineHarness harness;

  @BeforeEach
  void createHarness() {
    harness = new PipelineHarness(tempDirectory);
  }

  @AfterEach
  void closeHarness() {
    harness.close();
  }
}
