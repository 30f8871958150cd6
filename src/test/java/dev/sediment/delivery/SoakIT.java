package dev.sediment.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/// A short soak test for every build. bin/soak runs it with more kills.
class SoakIT {
  @Test
  void storesAckedEventsExactlyOnceUnderKillsAndS3Faults(
      @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory) throws Exception {
    long seed = Long.getLong("soak.seed", 1);
    System.out.println("Soak with seed " + seed + "; the daemons' logs are in " + directory);
    SoakRunner.SoakReport report =
        new SoakRunner(directory, seed).run(Integer.getInteger("soak.kills", 2));
    SoakAudit.Result items = report.items();
    System.out.printf(
        """
        kills                         %,12d
        S3 faults                     %,12d
        requests resent               %,12d
        files delivered between kills %,12d
        events acked                  %,12d
          lost                        %,12d
          changed                     %,12d
          duplicated                  %,12d
          leaked                      %,12d
          resent to a later daemon,
          and stored again            %,12d
        """,
        report.killCount(),
        report.s3FaultCount(),
        report.resendCount(),
        report.earlyFileCount(),
        items.ackedCount(),
        items.lostCount(),
        items.changedCount(),
        items.duplicatedCount(),
        items.leakedCount(),
        items.storedAgainCount());

    assertThat(report.earlyFileCount()).isPositive();
    assertThat(items.lostCount()).isZero();
    assertThat(items.changedCount()).isZero();
    assertThat(items.duplicatedCount()).isZero();
    assertThat(items.leakedCount()).isZero();
  }
}
