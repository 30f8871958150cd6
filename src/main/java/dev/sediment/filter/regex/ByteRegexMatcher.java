package dev.sediment.filter.regex;

import com.google.re2j.Pattern;
import dev.sediment.filter.regex.RegexProgram.Instruction;
import dev.sediment.util.ByteSearch;
import dev.sediment.util.Utf8;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/// Matches a user-supplied regular expression against UTF-8 bytes in place. A bit-state
/// backtracker: it visits each ALT at most once per offset, so it runs in linear time and returns
/// RE2's matches, several times faster than RE2/J. Input too long for the visited set falls back to
/// [ReachabilityMatcher]. A malformed UTF-8 byte matches as `?`. Not thread-safe.
public final class ByteRegexMatcher {
  private static final int MAX_VISITED_BITS = 1 << 18;
  private static final int SKIPS_PER_BYTE = 16;

  private final RegexProgram program;
  private @Nullable ReachabilityMatcher fallbackMatcher;
  private final int[] groupOffsets;
  private long[] visited = {};
  // Pairs of (instruction index, input offset) or (~groupOffsets index, previous value).
  private int[] backtrackStack = new int[64];
  byte[] bytes = {};
  int from;
  int to;
  private int searchOffset;
  private boolean useFallback;
  // Skipped bytes are not marked as visited, so this limit is needed to keep the time linear.
  private long remainingSkipBytes;

  ByteRegexMatcher(Pattern pattern, RegexProgram program) {
    this.program = program;
    groupOffsets = new int[2 * pattern.groupCount() + 2];
  }

  /// Sets the input range, which must not be modified until the last [#find].
  public ByteRegexMatcher reset(byte[] bytes, int from, int to) {
    return reset(bytes, from, to, MAX_VISITED_BITS);
  }

  ByteRegexMatcher reset(byte[] bytes, int from, int to, int maxVisitedBits) {
    this.bytes = bytes;
    this.from = from;
    this.to = to;
    remainingSkipBytes = SKIPS_PER_BYTE * (long) (to - from);
    long visitedBitCount = (to - from + 1L) * program.altCount;
    searchOffset = hasRequiredBytes() ? from : to + 1;
    useFallback = searchOffset == from && visitedBitCount > maxVisitedBits;
    if (useFallback) {
      getFallbackMatcher().reset();
    } else if (searchOffset == from) {
      int wordCount = (int) (visitedBitCount >> 6) + 1;
      if (wordCount > visited.length) {
        visited = new long[2 * wordCount];
      }
      Arrays.fill(visited, 0, wordCount, 0);
    }
    return this;
  }

  /// Drops the reference to the input and the state that grew with it, until the next [#reset].
  public void releaseInput() {
    bytes = new byte[0];
    fallbackMatcher = null;
  }

  /// Skips the matches that start before `offset`. Assertions still see the preceding byte.
  public ByteRegexMatcher skipTo(int offset) {
    while (searchOffset < offset) {
      searchOffset += getCharLength(searchOffset);
    }
    return this;
  }

  /// Returns the smallest offset, at least `minOffset`, at which appending to the input could start
  /// or change a match, or the input's end if there is none.
  public int findPartialMatchStart(int minOffset) {
    return new PartialMatcher(program, this).findStart(minOffset);
  }

  /// Returns the largest offset at which a match could end if it started before the input.
  public int findPartialMatchEnd() {
    return new PartialMatcher(program, this).findEnd();
  }

  /// Searches one part of a text from `searchOffset` on, and returns the NFA states after it.
  /// `consumer` gets spans whose union is that of the matches, including those that a later part
  /// could complete, unless [MatchPrefixClassifier] finds them ordinary. A match that began in an
  /// earlier part starts at the input's start.
  ///
  /// @param states the result for the preceding part, whose last byte precedes `searchOffset`
  /// @param isLast true if the text ends with this part
  public int[] resumeSearch(int[] states, int searchOffset, boolean isLast, SpanConsumer consumer) {
    return new PartialMatcher(program, this).resumeSearch(states, searchOffset, isLast, consumer);
  }

  public boolean find() {
    Arrays.fill(groupOffsets, -1);
    if (useFallback) {
      boolean isFound = getFallbackMatcher().find(searchOffset, groupOffsets);
      int end = isFound ? groupOffsets[1] : to;
      searchOffset = isFound && end > groupOffsets[0] ? end : end + getCharLength(end);
      return isFound;
    }
    boolean[] firstBytes = program.firstBytes;
    for (int offset = searchOffset; offset <= to; offset += getCharLength(offset)) {
      while (offset > from && offset < to && !firstBytes[bytes[offset] & 0xff]) {
        offset++;
      }
      if (matchesAt(offset)) {
        int end = groupOffsets[1];
        searchOffset = end > offset ? end : end + getCharLength(end);
        // Unmark the ALTs at the end offset: they did not fail, and the next match may start there.
        for (int altIndex = 0; altIndex < program.altCount; altIndex++) {
          int bitIndex = (end - from) * program.altCount + altIndex;
          visited[bitIndex >> 6] &= ~(1L << bitIndex);
        }
        return true;
      }
    }
    searchOffset = to + 1;
    return false;
  }

  /// Returns the start offset of `group` in the caller's array, or -1 if it did not match.
  public int getGroupStart(int group) {
    return groupOffsets[2 * group];
  }

  public int getGroupEnd(int group) {
    return groupOffsets[2 * group + 1];
  }

  ReachabilityMatcher getFallbackMatcher() {
    if (fallbackMatcher == null) {
      fallbackMatcher = new ReachabilityMatcher(program, this);
    }
    return fallbackMatcher;
  }

  private boolean hasRequiredBytes() {
    for (int requiredByte : program.requiredBytes) {
      if (ByteSearch.find(bytes, from, to, requiredByte) == to) {
        return false;
      }
    }
    return true;
  }

  private boolean matchesAt(int start) {
    Instruction[] instructions = program.instructions;
    groupOffsets[0] = start;
    int stackSize = 0;
    int offset = start;
    Instruction instruction = instructions[program.startIndex];
    while (instruction.opcode != RegexProgram.MATCH) {
      boolean matched = instruction.opcode != RegexProgram.FAIL;
      if (instruction.opcode >= RegexProgram.RUNE) {
        if (offset < to && bytes[offset] < 0) {
          int charLength = getCharLength(bytes, offset, to);
          matched = instruction.matchesCodePoint(decodeCodePoint(offset, charLength));
          offset += charLength;
        } else {
          matched = offset < to && instruction.asciiMatches[bytes[offset++]];
        }
      } else if (instruction.opcode == RegexProgram.ALT) {
        if (instruction.loopBytes != null && remainingSkipBytes >= 0) {
          offset = skipLoopBytes(instruction.loopBytes, offset);
        }
        int bitIndex = (offset - from) * program.altCount + instruction.altIndex;
        matched = (visited[bitIndex >> 6] & (1L << bitIndex)) == 0;
        visited[bitIndex >> 6] |= 1L << bitIndex;
        stackSize = matched ? pushBacktrackEntry(stackSize, instruction.arg, offset) : stackSize;
      } else if (instruction.opcode == RegexProgram.CAPTURE) {
        stackSize = pushBacktrackEntry(stackSize, ~instruction.arg, groupOffsets[instruction.arg]);
        groupOffsets[instruction.arg] = offset;
      } else if (instruction.opcode == RegexProgram.EMPTY_WIDTH) {
        matched = (instruction.arg & ~computeAssertionFlags(offset)) == 0;
      }
      if (matched) {
        instruction = instructions[instruction.out];
        continue;
      }
      for (; stackSize > 0 && backtrackStack[stackSize - 2] < 0; stackSize -= 2) {
        groupOffsets[~backtrackStack[stackSize - 2]] = backtrackStack[stackSize - 1];
      }
      if (stackSize == 0) {
        return false;
      }
      offset = backtrackStack[--stackSize];
      instruction = instructions[backtrackStack[--stackSize]];
    }
    groupOffsets[1] = offset;
    return true;
  }

  /// Advances over `loopBytes` without updating the visited set or the backtrack stack.
  private int skipLoopBytes(boolean[] loopBytes, int start) {
    int offset = start;
    while (offset < to && loopBytes[bytes[offset] & 0xff]) {
      offset++;
    }
    remainingSkipBytes -= offset - start;
    return offset;
  }

  private int pushBacktrackEntry(int stackSize, int target, int value) {
    if (stackSize == backtrackStack.length) {
      backtrackStack = Arrays.copyOf(backtrackStack, 2 * stackSize);
    }
    backtrackStack[stackSize] = target;
    backtrackStack[stackSize + 1] = value;
    return stackSize + 2;
  }

  int computeAssertionFlags(int offset) {
    int previousByte = offset > from ? bytes[offset - 1] : '\n';
    int nextByte = offset < to ? bytes[offset] : '\n';
    // Unlike in RE2, a line also ends before CRLF, which the lines of a joined event may keep.
    boolean isLineEnd =
        nextByte == '\n' || (nextByte == '\r' && offset + 1 < to && bytes[offset + 1] == '\n');
    boolean isBoundary = isWordByte(previousByte) != isWordByte(nextByte);
    return (offset == from ? RegexProgram.BEGIN_TEXT : 0)
        | (offset == to ? RegexProgram.END_TEXT : 0)
        | (previousByte == '\n' ? RegexProgram.BEGIN_LINE : 0)
        | (isLineEnd ? RegexProgram.END_LINE : 0)
        | (isBoundary ? RegexProgram.WORD_BOUNDARY : RegexProgram.NO_WORD_BOUNDARY);
  }

  static boolean isWordByte(int b) {
    return b == '_' || (b >= '0' && b <= '9') || ((b | 0x20) >= 'a' && (b | 0x20) <= 'z');
  }

  int getCharLength(int offset) {
    return offset == to || bytes[offset] >= 0 ? 1 : getCharLength(bytes, offset, to);
  }

  /// Returns the length in bytes of the character at `offset`, or 1 if it is malformed.
  static int getCharLength(byte[] text, int offset, int to) {
    int length = Math.max(1, Integer.numberOfLeadingZeros(~text[offset] << 24));
    return offset + length <= to && Utf8.isValid(text, offset, offset + length) ? length : 1;
  }

  /// Returns the offset of the character that ends at `end`.
  int findPreviousChar(int end) {
    for (int length = 2; bytes[end - 1] < 0 && length <= Math.min(4, end - from); length++) {
      if (getCharLength(end - length) == length) {
        return end - length;
      }
    }
    return end - 1;
  }

  int getCodePoint(int offset) {
    return bytes[offset] >= 0 ? bytes[offset] : decodeCodePoint(offset, getCharLength(offset));
  }

  private int decodeCodePoint(int offset, int charLength) {
    int codePoint = bytes[offset] & (0x7f >> charLength);
    for (int i = 1; i < charLength; i++) {
      codePoint = codePoint << 6 | (bytes[offset + i] & 0x3f);
    }
    return charLength == 1 ? '?' : codePoint;
  }
}
