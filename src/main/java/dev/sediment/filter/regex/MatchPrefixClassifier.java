package dev.sediment.filter.regex;

import module java.base;

import dev.sediment.filter.regex.RegexProgram.Instruction;

/// Recognizes the incomplete matches that ordinary lines end in: a keyword of the pattern, such as
/// `Bearer` of `Bearer\s+\S+`, or a number, such as `5432` for a pattern of card numbers.
final class MatchPrefixClassifier {
  /// A longer number may be a card number by itself.
  private static final Pattern KEYWORD_OR_NUMBER =
      Pattern.compile("[^\\d\\n]*+|[ \\t]*+\\d{1,12}+");

  private static final int MAX_PREFIX_BYTES = 256;

  private final Instruction[] instructions;
  // The states that a thread can reach after it has consumed arbitrary text.
  private final BitSet statesAfterWildcard = new BitSet();

  MatchPrefixClassifier(RegexProgram program) {
    instructions = program.instructions;
    for (Instruction instruction : instructions) {
      if (instruction.isWildcard()) {
        addReachableStates(instruction.out, _ -> true, statesAfterWildcard);
      }
    }
  }

  /// Returns true if the bytes from `from` to `to`, after which a thread is in `state`, are only a
  /// keyword or a number on one line, and whitespace. A thread from an earlier part starts at a
  /// line feed, so it is on more than one line.
  boolean isKeywordOrNumber(int state, byte[] bytes, int from, int to) {
    return !statesAfterWildcard.get(state)
        && to - from <= MAX_PREFIX_BYTES
        && !mayBeComplete(state)
        && KEYWORD_OR_NUMBER
            .matcher(
                new String(bytes, from, to - from, StandardCharsets.ISO_8859_1).stripTrailing())
            .matches();
  }

  private boolean mayBeComplete(int state) {
    var states = new BitSet();
    addReachableStates(state, instruction -> instruction.opcode < RegexProgram.RUNE, states);
    return states.stream().anyMatch(index -> instructions[index].opcode == RegexProgram.MATCH);
  }

  private void addReachableStates(int start, Predicate<Instruction> canPass, BitSet states) {
    var pendingStates = new ArrayDeque<>(List.of(start));
    while (!pendingStates.isEmpty()) {
      int state = pendingStates.pop();
      Instruction instruction = instructions[state];
      boolean isFinal =
          instruction.opcode == RegexProgram.MATCH || instruction.opcode == RegexProgram.FAIL;
      if (!states.get(state) && !isFinal && canPass.test(instruction)) {
        pendingStates.push(instruction.out);
        if (instruction.opcode == RegexProgram.ALT) {
          pendingStates.push(instruction.arg);
        }
      }
      states.set(state);
    }
  }
}
