package dev.sediment.receiver.http;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.receiver.http.AttemptFile.Send;
import dev.sediment.receiver.http.AttemptTracker.Attempt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class AttemptTrackerTest {
  private static final int BOOT_HASH = 7;
  private static final Instant TIME = Instant.parse("2026-01-01T00:00:00Z");
  private static final Send STORED_SEND = new Send(5, 42, TIME.toEpochMilli());

  private final ByteBuffer content = ByteBuffer.allocate(AttemptFile.FILE_BYTES);

  @BeforeEach
  void loadSample() throws IOException {
    content.put(Files.readAllBytes(Path.of("src/test/resources/formats/http-attempts-v1.bin")));
  }

  @Test
  void passesUnansweredSendToOneRetry() {
    var tracker = openTracker(BOOT_HASH, AttemptTracker.RETRY_WINDOW);

    assertThat(tracker.tryBeginAttempt(new Attempt(43))).isNotEqualTo(STORED_SEND);
    assertThat(tracker.tryBeginAttempt(new Attempt(42))).isEqualTo(STORED_SEND);
    assertThat(tracker.tryBeginAttempt(new Attempt(42))).isNotEqualTo(STORED_SEND);
  }

  @Test
  void ignoresSendOfEarlierBoot() {
    var tracker = openTracker(BOOT_HASH + 1, Duration.ZERO);

    assertThat(tracker.tryBeginAttempt(new Attempt(42))).isNotEqualTo(STORED_SEND);
  }

  @Test
  void ignoresExpiredSend() {
    var tracker = openTracker(BOOT_HASH, AttemptTracker.RETRY_WINDOW.plusMillis(1));

    assertThat(tracker.tryBeginAttempt(new Attempt(42))).isNotEqualTo(STORED_SEND);
  }

  @Test
  void ignoresSendWhoseResponseMayHaveBeenWrittenBeforeCrash() {
    var tracker = openTracker(BOOT_HASH, Duration.ZERO);
    var attempt = new Attempt(42);
    tracker.tryBeginAttempt(attempt);
    tracker.markResponding(attempt);

    assertThat(openTracker(BOOT_HASH, Duration.ZERO).tryBeginAttempt(new Attempt(42)))
        .isNotEqualTo(STORED_SEND);
  }

  @Test
  void runsDoubtfulAttemptsFirstAndInOrder() {
    var tracker = openTracker(BOOT_HASH, Duration.ZERO);
    List<Attempt> attempts = List.of(new Attempt(42), new Attempt(42), new Attempt(42));
    attempts.subList(0, 2).forEach(tracker::markDoubtful);

    for (int index = 0; index < attempts.size(); index++) {
      for (Attempt laterAttempt : attempts.subList(index + 1, attempts.size())) {
        assertThat(tracker.tryBeginAttempt(laterAttempt)).isNull();
      }
      assertThat(tracker.tryBeginAttempt(attempts.get(index))).isEqualTo(STORED_SEND);
      tracker.endAttempt(attempts.get(index), false);
    }
  }

  @Test
  void evictsOldestSendWhenSlotsAreExhausted() {
    var tracker = openTracker(BOOT_HASH, Duration.ZERO);
    for (int index = 0; index <= AttemptFile.SLOT_COUNT; index++) {
      assertThat(tracker.tryBeginAttempt(new Attempt(100 + index))).isNotNull();
    }

    assertThat(tracker.tryBeginAttempt(new Attempt(42))).isNotNull().isNotEqualTo(STORED_SEND);
  }

  private AttemptTracker openTracker(int bootHash, Duration age) {
    return new AttemptTracker(
        new AttemptFile(content, bootHash), Clock.fixed(TIME.plus(age), ZoneOffset.UTC));
  }
}
