package dev.sediment.convert;

import java.io.IOException;

/// A [ChunkPart] was abandoned because its turn expired after its end was fixed. The caller retries
/// it in the table's next turn.
public final class TurnExpiredException extends IOException {
  TurnExpiredException() {
    super("the turn expired while the events were read again");
  }
}
