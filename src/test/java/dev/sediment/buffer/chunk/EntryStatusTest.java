package dev.sediment.buffer.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EntryStatusTest {
  @ParameterizedTest
  @CsvSource({
    "0, VALID",
    "1, NOT_AN_ENTRY",
    "2, INVALID_TIME",
    "3, NOT_A_MAP",
    "4, TOO_DEEP",
    "5, MALFORMED_MSGPACK",
    "6, TOO_LARGE",
    "7, CONTINUED"
  })
  void keepsStoredCodes(int code, EntryStatus status) {
    assertThat(status.code).isEqualTo(code);
    assertThat(EntryStatus.fromCode(code)).isEqualTo(status);
  }
}
