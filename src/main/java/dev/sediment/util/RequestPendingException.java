package dev.sediment.util;

import module java.base;

/// An operation needs the result of a store request that is running on another thread. The caller
/// repeats the operation once the request completes. This is a signal, not a failure: if the
/// request fails, the repeated operation throws its exception.
public final class RequestPendingException extends IOException {
  private final transient CompletionStage<?> completion;

  public RequestPendingException(String message, CompletionStage<?> completion) {
    super(message);
    this.completion = completion;
  }

  /// Returns a stage that completes when the request has succeeded or failed.
  public CompletionStage<?> getCompletion() {
    return completion;
  }
}
