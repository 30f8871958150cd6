package dev.sediment.util;

import module java.base;

/// Formats exceptions for users, adding the reason that the JDK's file system exceptions omit.
public final class ExceptionMessages {
  /// Libraries put whole documents in messages, which reach logs, alerts and status responses.
  private static final int MAX_LENGTH = 2000;

  private ExceptionMessages() {}

  /// Returns a single-line description of `exception`, of at most `MAX_LENGTH` characters.
  public static String describe(Throwable exception) {
    if (exception instanceof UncheckedIOException unchecked && unchecked.getCause() != null) {
      return describe(unchecked.getCause());
    }
    String message = exception.getMessage();
    if (message == null) {
      return abbreviate(exception.toString());
    }
    if (exception instanceof FileSystemException e && e.getReason() == null) {
      message += ": " + describeReason(e);
    }
    return abbreviate(message).replaceAll("\\p{Cntrl}+", " ");
  }

  /// Keeps both ends, because the reason usually follows the subject.
  private static String abbreviate(String message) {
    if (message.length() <= MAX_LENGTH) {
      return message;
    }
    int headEnd = alignToCodePoint(message, MAX_LENGTH * 3 / 4);
    int tailStart = alignToCodePoint(message, message.length() - MAX_LENGTH / 5);
    return "%s [%d characters omitted] %s"
        .formatted(
            message.substring(0, headEnd), tailStart - headEnd, message.substring(tailStart));
  }

  private static int alignToCodePoint(String text, int index) {
    return Character.isLowSurrogate(text.charAt(index)) ? index - 1 : index;
  }

  private static String describeReason(FileSystemException e) {
    return switch (e) {
      case NoSuchFileException _ -> "no such file or directory";
      case AccessDeniedException _ -> "permission denied";
      case FileAlreadyExistsException _ -> "file already exists";
      case NotDirectoryException _ -> "not a directory";
      default -> e.getClass().getSimpleName();
    };
  }
}
