package dev.sediment.filter.regex;

import module java.base;

import com.google.re2j.Pattern;
import org.jspecify.annotations.Nullable;

/// The compiled instructions of an RE2/J pattern, read by reflection because RE2/J has no API for
/// them. ByteRegexMatcherTest compares the matches with RE2/J's. Immutable.
final class RegexProgram {
  // RE2/J opcodes. RUNE and above consume one code point.
  static final int ALT = 1;
  static final int CAPTURE = 3;
  static final int EMPTY_WIDTH = 4;
  static final int FAIL = 5;
  static final int MATCH = 6;
  static final int RUNE = 8;
  static final int RUNE1 = 9;

  // Assertion flags of EMPTY_WIDTH.
  static final int BEGIN_LINE = 1;
  static final int END_LINE = 2;
  static final int BEGIN_TEXT = 4;
  static final int END_TEXT = 8;
  static final int WORD_BOUNDARY = 16;
  static final int NO_WORD_BOUNDARY = 32;

  // A flag in the arg of a RUNE.
  private static final int FOLD_CASE = 1;

  private static final long FINGERPRINT_MULTIPLIER = 0x100_0000_01b3L;
  private static final int MAX_REQUIRED_BYTES = 4;
  private static final int MAX_LITERAL_LENGTH = 64;

  /// One instruction. An ALT continues at `out` and backtracks to `arg`.
  static final class Instruction {
    final int opcode;
    final int out;
    final int arg;

    /// For an ALT, its index among all ALT instructions.
    final int altIndex;

    final boolean[] asciiMatches = new boolean[128];

    /// For the ALT of a loop such as `\d+`: the bytes on which the loop can only repeat.
    boolean @Nullable [] loopBytes;

    // Sorted pairs of inclusive bounds.
    private final int[] codePointRanges;

    private Instruction(Object re2jInstruction, int altIndex) throws ReflectiveOperationException {
      this.altIndex = altIndex;
      opcode = (int) readField(re2jInstruction, "op");
      out = (int) readField(re2jInstruction, "out");
      arg = (int) readField(re2jInstruction, "arg");
      int[] runes = opcode >= RUNE ? (int[]) readField(re2jInstruction, "runes") : new int[0];
      codePointRanges = runes.length == 1 ? toRanges(runes[0], (arg & FOLD_CASE) != 0) : runes;
      for (int c = 0; c < asciiMatches.length; c++) {
        asciiMatches[c] = matchesCodePoint(c);
      }
    }

    boolean matchesCodePoint(int codePoint) {
      int index = Arrays.binarySearch(codePointRanges, codePoint);
      // An odd insertion point lies between a lower and an upper bound.
      return index >= 0 || ~index % 2 == 1;
    }

    /// Returns true for a class with a range of letters or of non-ASCII characters, such as `.`.
    boolean isWildcard() {
      for (int i = 0; i < codePointRanges.length; i += 2) {
        if (codePointRanges[i + 1] > Math.max(codePointRanges[i], 127)) {
          return true;
        }
      }
      // A case-insensitive literal matches two letters.
      return IntStream.range(0, 128).filter(c -> asciiMatches[c] && Character.isLetter(c)).count()
          > 2;
    }

    /// Sets the elements of `firstBytes` with which a matching character can begin.
    private void addFirstBytes(boolean[] firstBytes) {
      for (int i = 0; i < codePointRanges.length; i += 2) {
        int maxByte = getLeadByte(codePointRanges[i + 1]);
        for (int b = getLeadByte(codePointRanges[i]); b <= maxByte; b++) {
          // A search must not stop at a continuation byte inside a character.
          firstBytes[b] |= (b & 0xc0) != 0x80;
        }
      }
      if (asciiMatches['?']) {
        // Any of these bytes can be malformed.
        Arrays.fill(firstBytes, 128, 256, true);
      }
    }

    private boolean matchesAllNonAscii() {
      int length = codePointRanges.length;
      return asciiMatches['?']
          && codePointRanges[length - 2] <= 128
          && codePointRanges[length - 1] >= Character.MAX_CODE_POINT;
    }
  }

  final Instruction[] instructions;
  final int startIndex;
  final int altCount;
  final long fingerprint;

  /// Indexed by byte: whether a match after the start of the input can begin with it.
  final boolean[] firstBytes;

  /// Bytes present in every match. Few, as each costs a scan that helps only if it is absent.
  final int[] requiredBytes;

  RegexProgram(Pattern pattern) {
    int nextAltIndex = 0;
    try {
      Object re2jProgram = readField(readField(pattern, "re2"), "prog");
      var re2jInstructions = (Object[]) readField(re2jProgram, "inst");
      startIndex = (int) readField(re2jProgram, "start");
      instructions = new Instruction[(int) readField(re2jProgram, "instSize")];
      for (int i = 0; i < instructions.length; i++) {
        instructions[i] = new Instruction(re2jInstructions[i], nextAltIndex);
        nextAltIndex += instructions[i].opcode == ALT ? 1 : 0;
      }
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Incompatible RE2/J version: cannot read the compiled program", e);
    }
    altCount = nextAltIndex;
    fingerprint = computeFingerprint();
    firstBytes = computeFirstBytes(startIndex, BEGIN_TEXT);
    for (int i = 0; i < instructions.length; i++) {
      instructions[i].loopBytes = instructions[i].opcode == ALT ? computeLoopBytes(i) : null;
    }
    // A question mark also matches malformed UTF-8 bytes.
    IntPredicate isRequired = b -> b != '?' && isRequiredByte(b);
    requiredBytes = IntStream.range(0, 128).filter(isRequired).limit(MAX_REQUIRED_BYTES).toArray();
  }

  /// Returns the indexes of the instructions that can follow the ASCII `character` in a match.
  int[] findStatesAfter(char character) {
    return Arrays.stream(instructions)
        .filter(instruction -> instruction.asciiMatches[character])
        .mapToInt(instruction -> instruction.out)
        .toArray();
  }

  /// See [CompiledRegex#findRequiredSubstrings].
  Set<String> findRequiredSubstrings(UnaryOperator<String> reducer, int minLength) {
    Set<String> substrings = new TreeSet<>();
    Predicate<Instruction> startsSubstring =
        instruction -> {
          String substring = reducer.apply(readLiteral(instruction));
          if (substring.length() >= minLength) {
            substrings.add(substring);
          }
          return substring.length() >= minLength;
        };
    boolean isAvoidable =
        findReachable(startIndex, startsSubstring).stream()
            .anyMatch(instruction -> instruction.opcode == MATCH);
    return isAvoidable ? Set.of() : substrings;
  }

  private long computeFingerprint() {
    long hash = startIndex;
    for (Instruction next : instructions) {
      int[] values = {next.opcode, next.out, next.arg, Arrays.hashCode(next.codePointRanges)};
      for (int value : values) {
        hash = (hash + value) * FINGERPRINT_MULTIPLIER;
      }
    }
    return hash;
  }

  /// Returns the text that every match consumes from `first` on, with ASCII letters in lower case.
  private String readLiteral(Instruction first) {
    var literal = new StringBuilder();
    for (Instruction next = first;
        next.opcode >= RUNE && literal.length() < MAX_LITERAL_LENGTH;
        next = instructions[next.out]) {
      int[] ranges = next.codePointRanges;
      boolean isSingle = ranges.length == 2 && ranges[0] == ranges[1];
      boolean isUpperCase = ranges.length > 0 && ranges[0] >= 'A' && ranges[0] <= 'Z';
      int lowerCase = isUpperCase ? ranges[0] | 0x20 : isSingle ? ranges[0] : -1;
      if (!isSingle
          && !(isUpperCase
              && Arrays.equals(ranges, new int[] {ranges[0], ranges[0], lowerCase, lowerCase}))) {
        break;
      }
      literal.appendCodePoint(lowerCase);
    }
    return literal.toString();
  }

  /// Returns the bytes on which a match can proceed from `firstIndex` if `falseFlags` fail.
  private boolean[] computeFirstBytes(int firstIndex, int falseFlags) {
    boolean[] firstBytes = new boolean[256];
    Predicate<Instruction> isBarrier =
        next -> next.opcode == EMPTY_WIDTH ? (next.arg & falseFlags) != 0 : next.opcode >= RUNE;
    for (Instruction instruction : findReachable(firstIndex, isBarrier)) {
      if (instruction.opcode == MATCH) {
        Arrays.fill(firstBytes, true);
      }
      instruction.addFirstBytes(firstBytes);
    }
    return firstBytes;
  }

  private boolean @Nullable [] computeLoopBytes(int index) {
    Instruction alt = instructions[index];
    boolean isGreedy = instructions[alt.out].opcode >= RUNE && instructions[alt.out].out == index;
    Instruction body = instructions[isGreedy ? alt.out : alt.arg];
    if (body.opcode < RUNE || body.out != index) {
      return null;
    }
    boolean[] exitBytes = computeFirstBytes(isGreedy ? alt.arg : alt.out, END_TEXT);
    boolean[] loopBytes = new boolean[exitBytes.length];
    for (int b = 0; b < loopBytes.length; b++) {
      loopBytes[b] = (b < 128 ? body.asciiMatches[b] : body.matchesAllNonAscii()) && !exitBytes[b];
    }
    return loopBytes;
  }

  private boolean isRequiredByte(int b) {
    var reachable = findReachable(startIndex, next -> next.opcode == RUNE1 && next.asciiMatches[b]);
    return reachable.stream().noneMatch(instruction -> instruction.opcode == MATCH);
  }

  /// Returns the instructions reachable from `firstIndex` without passing a barrier.
  private Set<Instruction> findReachable(int firstIndex, Predicate<Instruction> isBarrier) {
    Set<Instruction> visited = new HashSet<>();
    Deque<Instruction> stack = new ArrayDeque<>(List.of(instructions[firstIndex]));
    while (!stack.isEmpty()) {
      Instruction instruction = stack.pop();
      boolean isTerminal = instruction.opcode == MATCH || instruction.opcode == FAIL;
      if (visited.add(instruction) && !isTerminal && !isBarrier.test(instruction)) {
        stack.push(instructions[instruction.out]);
        if (instruction.opcode == ALT) {
          stack.push(instructions[instruction.arg]);
        }
      }
    }
    return visited;
  }

  /// Returns the first byte of `codePoint` in UTF-8.
  private static int getLeadByte(int codePoint) {
    if (codePoint < 0x800) {
      return codePoint < 0x80 ? codePoint : 0xc0 | (codePoint >> 6);
    }
    return codePoint < 0x1_0000 ? 0xe0 | (codePoint >> 12) : 0xf0 | (codePoint >> 18);
  }

  /// Returns the ranges of a literal. Case variants come from RE2/J, to match the fallback.
  private static int[] toRanges(int codePoint, boolean foldCase)
      throws ReflectiveOperationException {
    var variants = new TreeSet<Integer>();
    Method simpleFold =
        Class.forName("com.google.re2j.Unicode").getDeclaredMethod("simpleFold", int.class);
    simpleFold.setAccessible(true);
    int variant = codePoint;
    while (variants.add(variant) && foldCase) {
      variant = (int) simpleFold.invoke(null, variant);
    }
    return variants.stream().flatMapToInt(bound -> IntStream.of(bound, bound)).toArray();
  }

  private static Object readField(Object target, String name) throws ReflectiveOperationException {
    Field field = target.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(target);
  }
}
