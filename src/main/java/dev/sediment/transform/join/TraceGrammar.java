package dev.sediment.transform.join;

import static dev.sediment.transform.join.TraceState.CAUSE;
import static dev.sediment.transform.join.TraceState.END;
import static dev.sediment.transform.join.TraceState.FRAME;
import static dev.sediment.transform.join.TraceState.GAP;
import static dev.sediment.transform.join.TraceState.GO_CALL;
import static dev.sediment.transform.join.TraceState.GO_FRAME;
import static dev.sediment.transform.join.TraceState.HEADER;
import static dev.sediment.transform.join.TraceState.LOGGER;
import static dev.sediment.transform.join.TraceState.MESSAGE;
import static dev.sediment.transform.join.TraceState.NODE_CARET;
import static dev.sediment.transform.join.TraceState.NODE_LOCATION;
import static dev.sediment.transform.join.TraceState.NODE_SOURCE;
import static dev.sediment.transform.join.TraceState.PHP_FRAME;
import static dev.sediment.transform.join.TraceState.PYTHON_CHAIN;
import static dev.sediment.transform.join.TraceState.PYTHON_EXCEPTION;
import static dev.sediment.transform.join.TraceState.PYTHON_FRAME;
import static dev.sediment.transform.join.TraceState.PYTHON_GROUP;
import static dev.sediment.transform.join.TraceState.PYTHON_MESSAGE;
import static dev.sediment.transform.join.TraceState.RUBY_FRAME;

import dev.sediment.transform.join.LevelDetector.Severity;
import org.jspecify.annotations.Nullable;

/// The state machine of stack traces. Blank lines are optional everywhere, because some senders
/// drop them.
final class TraceGrammar {
  private TraceGrammar() {}

  /// Returns the state after `line`, or null if it does not continue the event. If `state` is null,
  /// returns the state in which `line` starts an event, or null for an ordinary line.
  static @Nullable TraceState findNextState(@Nullable TraceState state, TraceLine line) {
    if (state == null) {
      return findFirstState(line);
    }
    return switch (state) {
      case LOGGER -> continueLogger(line);
      case HEADER, CAUSE -> {
        TraceState next = findPythonState(line);
        yield next != null && state == HEADER ? next : continueMessage(line);
      }
      case MESSAGE -> continueMessage(line);
      case FRAME -> continueFrame(line);
      case GAP -> continueGap(line);
      case RUBY_FRAME -> line.isRubyFrame() ? RUBY_FRAME : line.isRubyLocation() ? CAUSE : null;
      case PHP_FRAME -> continuePhpFrame(line);
      case PYTHON_FRAME -> continuePythonFrame(line);
      case PYTHON_GROUP ->
          line.startsWithAfterIndentation("|") || line.startsWithAfterIndentation("+-")
              ? PYTHON_GROUP
              : continuePythonMessage(line);
      case PYTHON_EXCEPTION ->
          line.isNested() && isMessageLine(line) ? PYTHON_EXCEPTION : continuePythonMessage(line);
      case PYTHON_MESSAGE -> continuePythonMessage(line);
      case PYTHON_CHAIN -> line.isBlank() ? PYTHON_CHAIN : findPythonState(line);
      case GO_FRAME -> continueGoFrame(line);
      case GO_CALL -> line.startsWith("\t") ? GO_FRAME : null;
      case NODE_LOCATION -> line.isCaret() ? NODE_CARET : NODE_SOURCE;
      case NODE_SOURCE -> line.isCaret() ? NODE_CARET : null;
      case NODE_CARET ->
          line.isBlank() ? NODE_CARET : line.isHeader() ? HEADER : continueMessage(line);
      case PATTERN, END -> null;
    };
  }

  private static @Nullable TraceState findFirstState(TraceLine line) {
    TraceState state = line.startsWithTime() ? null : findTraceStart(line);
    return state == null && line.findSeverity() == Severity.HIGH ? LOGGER : state;
  }

  private static @Nullable TraceState findTraceStart(TraceLine line) {
    TraceState state = findPythonState(line);
    if (state != null) {
      return state;
    }
    if (line.isHeader()) {
      return HEADER;
    }
    return line.isNodeLocation() ? NODE_LOCATION : findFrameState(line);
  }

  private static @Nullable TraceState findPythonState(TraceLine line) {
    if (line.startsWith("Traceback (most recent call last)")
        || line.startsWith("Stack (most recent call last)")
        || line.startsWith("  File \"")) {
      return PYTHON_FRAME;
    }
    return line.startsWith("  + Exception Group Traceback") ? PYTHON_GROUP : null;
  }

  /// Returns the state after a line that only a stack trace contains, or else null.
  private static @Nullable TraceState findFrameState(TraceLine line) {
    if (line.isFrame()) {
      return FRAME;
    }
    if (line.isRubyFrame()) {
      return RUBY_FRAME;
    }
    if (line.isGoroutine()) {
      return GO_FRAME;
    }
    return line.isEqualTo("Stack trace:") || line.isEqualTo("[stacktrace]") ? PHP_FRAME : null;
  }

  private static @Nullable TraceState continueLogger(TraceLine line) {
    if (line.startsWithTime()) {
      return null;
    }
    TraceState state = line.startsWith("#0 ") ? PHP_FRAME : findTraceStart(line);
    if (state != null) {
      return state;
    }
    if (line.isBlank() || line.isIndented()) {
      return LOGGER;
    }
    // The type of an exception may have any name.
    boolean isName = line.startsWithTypeName() || line.isGoFunction();
    return isName && line.findSeverity() == Severity.NONE ? MESSAGE : null;
  }

  private static @Nullable TraceState continueMessage(TraceLine line) {
    TraceState state = line.startsWith("#0 ") ? PHP_FRAME : findFrameState(line);
    if (state != null) {
      return state;
    }
    if (line.isCause()) {
      return CAUSE;
    }
    if (line.isPythonChain()) {
      return PYTHON_CHAIN;
    }
    if (line.isGoLocation()) {
      return GO_FRAME;
    }
    return line.startsWith("Node.js v") ? END : isMessageLine(line) ? MESSAGE : null;
  }

  /// Base64 may resemble a time or a level by chance.
  private static boolean isMessageLine(TraceLine line) {
    return line.isIndented()
        ? findPythonState(line) == null
        : (line.isBase64() || (!line.startsWithTime() && line.findSeverity() == Severity.NONE))
            && findTraceStart(line) == null;
  }

  private static @Nullable TraceState continueFrame(TraceLine line) {
    if (line.isFrame()) {
      return FRAME;
    }
    if (line.isCause()) {
      return CAUSE;
    }
    if (line.isNested()) {
      return findPythonState(line) == null ? FRAME : null;
    }
    if (line.isEqualTo("}") || line.startsWith("--- End of ")) {
      return FRAME;
    }
    return line.isBlank() ? GAP : line.startsWith("Node.js v") ? END : null;
  }

  private static @Nullable TraceState continueGap(TraceLine line) {
    if (line.isGoroutine()) {
      return GO_FRAME;
    }
    if (line.isCause()
        || line.startsWith("[previous exception] ")
        || (line.startsWith("Next ") && line.contains(".php"))) {
      return CAUSE;
    }
    return line.startsWith("Node.js v") ? END : null;
  }

  private static @Nullable TraceState continuePhpFrame(TraceLine line) {
    if (line.isPhpFrame()) {
      return PHP_FRAME;
    }
    if (line.startsWith("  thrown in ") || line.startsWith("\"}")) {
      return END;
    }
    return line.isBlank() ? GAP : continueGap(line);
  }

  private static @Nullable TraceState continuePythonFrame(TraceLine line) {
    if (line.isIndented()) {
      return PYTHON_FRAME;
    }
    boolean isException =
        line.isHeader() || (line.startsWithTypeName() && line.findSeverity() == Severity.NONE);
    return isException ? PYTHON_EXCEPTION : null;
  }

  /// No frame follows the last message, so only a chained exception or a known detail proves that
  /// the lines before it were part of the message.
  private static @Nullable TraceState continuePythonMessage(TraceLine line) {
    if (line.isPythonDetail()) {
      return PYTHON_EXCEPTION;
    }
    return line.isPythonChain() ? PYTHON_CHAIN : isMessageLine(line) ? PYTHON_MESSAGE : null;
  }

  private static @Nullable TraceState continueGoFrame(TraceLine line) {
    if (line.startsWith("\t") || line.isGoroutine() || line.endsWith(" frames elided...")) {
      return GO_FRAME;
    }
    if (line.startsWith("exit status ")) {
      return END;
    }
    boolean isCall = line.endsWith(")") || line.startsWith("created by ") || line.isGoFunction();
    return line.isBlank() ? GAP : isCall ? GO_CALL : null;
  }
}
