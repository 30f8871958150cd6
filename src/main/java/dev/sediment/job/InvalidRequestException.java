package dev.sediment.job;

/// A job's options are invalid or contradict each other. The job has changed nothing.
public final class InvalidRequestException extends Exception {
  public InvalidRequestException(String message) {
    super(message);
  }
}
