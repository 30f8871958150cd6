package dev.sediment.filter.regex;

import module java.base;

import dev.sediment.filter.regex.RegexProgram.Instruction;

/// Finds matches that may extend beyond the input, by NFA simulation. For one search only.
final class PartialMatcher {
  private record NfaThread(int instructionIndex, int startOffset) {}

  private final RegexProgram program;
  private final ByteRegexMatcher input;
  private final BitSet visited = new BitSet();
  // In priority order.
  private List<NfaThread> threads = new ArrayList<>();
  // The start of the last match that a search has reached.
  private int matchStart;

  PartialMatcher(RegexProgram program, ByteRegexMatcher input) {
    this.program = program;
    this.input = input;
  }

  /// See [ByteRegexMatcher#findPartialMatchStart].
  int findStart(int searchOffset) {
    int end = findIncompleteChar(searchOffset);
    for (int offset = searchOffset; offset < end; offset += input.getCharLength(offset)) {
      if (!canSkip(offset)) {
        advanceThreads(offset, true);
      }
    }
    return threads.stream()
        .filter(
            thread -> program.instructions[thread.instructionIndex].opcode != RegexProgram.MATCH)
        .mapToInt(NfaThread::startOffset)
        .min()
        .orElse(end);
  }

  /// See [ByteRegexMatcher#resumeSearch].
  int[] resumeSearch(int[] states, int searchOffset, boolean isLast, SpanConsumer consumer) {
    Arrays.stream(states).forEach(state -> threads.add(new NfaThread(state, input.from)));
    for (int offset = searchOffset; offset < input.to; offset += input.getCharLength(offset)) {
      if (!canSkip(offset) && advanceThreads(offset, true)) {
        consumer.accept(matchStart, offset);
      }
    }
    // At the end of the text no thread survives, because there is no character to consume.
    if (isLast && advanceThreads(input.to, true)) {
      consumer.accept(matchStart, input.to);
    }
    if (!threads.isEmpty()) {
      var classifier = new MatchPrefixClassifier(program);
      for (NfaThread thread : threads) {
        int start = thread.startOffset;
        if (!classifier.isKeywordOrNumber(thread.instructionIndex, input.bytes, start, input.to)) {
          consumer.accept(start, input.to);
        }
      }
    }
    return threads.stream().mapToInt(NfaThread::instructionIndex).distinct().toArray();
  }

  /// See [ByteRegexMatcher#findPartialMatchEnd].
  int findEnd() {
    for (Instruction instruction : program.instructions) {
      if (instruction.opcode >= RegexProgram.RUNE) {
        threads.add(new NfaThread(instruction.out, input.from));
      }
    }
    int end = input.from;
    for (int offset = end;
        offset <= input.to && !threads.isEmpty();
        offset += input.getCharLength(offset)) {
      end = advanceThreads(offset, false) ? offset : end;
    }
    return end;
  }

  private boolean canSkip(int offset) {
    return threads.isEmpty()
        && offset > input.from
        && !program.firstBytes[input.bytes[offset] & 0xff];
  }

  /// Consumes the character at `offset`. Returns true if a match ends before it.
  private boolean advanceThreads(int offset, boolean isSearch) {
    List<NfaThread> currentThreads = threads;
    threads = new ArrayList<>();
    visited.clear();
    boolean hasMatch = false;
    for (NfaThread thread : currentThreads) {
      hasMatch |= addThreads(thread.instructionIndex, thread.startOffset, offset, isSearch);
      if (hasMatch && isSearch) {
        matchStart = thread.startOffset;
        break;
      }
    }
    if (isSearch) {
      addThreads(program.startIndex, offset, offset, true);
    }
    return hasMatch;
  }

  /// Returns true if a MATCH is reached. In a search, that discards branches of lower priority.
  private boolean addThreads(int index, int startOffset, int offset, boolean isSearch) {
    Instruction instruction = program.instructions[index];
    if (visited.get(index) || instruction.opcode == RegexProgram.FAIL) {
      return false;
    }
    visited.set(index);
    if (instruction.opcode >= RegexProgram.RUNE) {
      if (offset < input.to && instruction.matchesCodePoint(input.getCodePoint(offset))) {
        threads.add(new NfaThread(instruction.out, startOffset));
      }
      return false;
    }
    if (instruction.opcode == RegexProgram.EMPTY_WIDTH
        && (isSearch || offset > input.from)
        && (instruction.arg & ~input.computeAssertionFlags(offset)) != 0) {
      return false;
    }
    boolean hasMatch =
        instruction.opcode == RegexProgram.MATCH
            || addThreads(instruction.out, startOffset, offset, isSearch);
    if (instruction.opcode == RegexProgram.ALT && !(hasMatch && isSearch)) {
      hasMatch |= addThreads(instruction.arg, startOffset, offset, isSearch);
    }
    return hasMatch;
  }

  /// Returns the offset of a multi-byte character that the input truncates, or the input's end.
  private int findIncompleteChar(int searchOffset) {
    for (int offset = input.to - 1; offset >= Math.max(searchOffset, input.to - 3); offset--) {
      int length = Integer.numberOfLeadingZeros(~input.bytes[offset] << 24);
      if (length != 1) {
        return offset + length > input.to ? offset : input.to;
      }
    }
    return input.to;
  }
}
