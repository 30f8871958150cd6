package dev.sediment.filter.regex;

import module java.base;

import dev.sediment.filter.regex.RegexProgram.Instruction;
import org.jspecify.annotations.Nullable;

/// Finds all matches in a long input in linear total time and bounded memory. A backward pass
/// computes, for each offset, the instructions from which a match is reachable. The forward pass
/// then takes the first reachable branch of each ALT, so it neither backtracks nor reads past a
/// match. The instruction sets are the states of a lazy DFA; they are retained only at block
/// boundaries, and recomputed for the current block. Not thread-safe.
final class ReachabilityMatcher {
  private static final int BLOCK_BYTES = 4096;
  private static final int MAX_CACHED_STATES = 256;
  private static final int MAX_NON_ASCII_TRANSITIONS = 4096;
  // The classes of the preceding byte: start of input, line feed, word character, other.
  private static final int CONTEXT_COUNT = 4;

  private static final class State {
    final BitSet reachable;
    @Nullable State @Nullable [] asciiTransitions;
    final Map<Integer, State> otherTransitions = new HashMap<>();

    State(BitSet reachable) {
      this.reachable = reachable;
    }
  }

  private record Checkpoint(int offset, State state) {}

  private final RegexProgram program;
  private final ByteRegexMatcher input;
  // For each instruction, the instructions that continue at it without consuming input.
  private final List<List<Integer>> predecessors = new ArrayList<>();
  private final Map<BitSet, State> stateCache = new HashMap<>();
  // The ends of the blocks that have not been loaded, in ascending order.
  private final Deque<Checkpoint> checkpoints = new ArrayDeque<>();
  // A block may exceed BLOCK_BYTES by part of one character.
  private final State[] blockStates = new State[BLOCK_BYTES + 4];
  private final long[] visitedSteps;
  private int nonAsciiTransitionCount;
  private int blockStart;
  private int blockEnd;

  /// The number of characters processed in either direction.
  long stepCount;

  ReachabilityMatcher(RegexProgram program, ByteRegexMatcher input) {
    this.program = program;
    this.input = input;
    Instruction[] instructions = program.instructions;
    visitedSteps = new long[instructions.length];
    Stream.of(instructions).forEach(_ -> predecessors.add(new ArrayList<>()));
    for (int index = 0; index < instructions.length; index++) {
      int opcode = instructions[index].opcode;
      if (opcode < RegexProgram.RUNE
          && opcode != RegexProgram.MATCH
          && opcode != RegexProgram.FAIL) {
        predecessors.get(instructions[index].out).add(index);
      }
      if (opcode == RegexProgram.ALT) {
        predecessors.get(instructions[index].arg).add(index);
      }
    }
  }

  /// Runs the backward pass over the current range of `input`.
  void reset() {
    checkpoints.clear();
    int offset = input.to;
    State state = computeState(new BitSet(), 0, offset);
    checkpoints.push(new Checkpoint(offset, state));
    while (offset > input.from) {
      if (checkpoints.getFirst().offset - offset >= BLOCK_BYTES) {
        checkpoints.push(new Checkpoint(offset, state));
      }
      offset = input.findPreviousChar(offset);
      state = getTransition(state, offset);
    }
    blockEnd = input.from - 1;
  }

  /// Finds the first match at or after `searchOffset`, which must not precede the previous match's
  /// end, and stores its groups in `groupOffsets`.
  boolean find(int searchOffset, int[] groupOffsets) {
    int offset = searchOffset;
    while (offset <= input.to && !getReachable(offset).get(program.startIndex)) {
      offset += input.getCharLength(offset);
    }
    if (offset > input.to) {
      return false;
    }
    groupOffsets[0] = offset;
    for (int index = program.startIndex; ; offset += input.getCharLength(offset)) {
      BitSet reachable = getReachable(offset);
      stepCount++;
      Instruction next =
          program.instructions[followBranches(index, reachable, offset, groupOffsets)];
      if (next.opcode == RegexProgram.MATCH) {
        groupOffsets[1] = offset;
        return true;
      }
      index = next.out;
    }
  }

  /// Returns the index of the first RUNE or MATCH in priority order that leads to a match, or -1.
  private int followBranches(int index, BitSet reachable, int offset, int[] groupOffsets) {
    if (!reachable.get(index) || visitedSteps[index] == stepCount) {
      return -1;
    }
    visitedSteps[index] = stepCount;
    Instruction instruction = program.instructions[index];
    if (instruction.opcode >= RegexProgram.RUNE || instruction.opcode == RegexProgram.MATCH) {
      return index;
    }
    int result = followBranches(instruction.out, reachable, offset, groupOffsets);
    if (result < 0 && instruction.opcode == RegexProgram.ALT) {
      return followBranches(instruction.arg, reachable, offset, groupOffsets);
    }
    if (result >= 0 && instruction.opcode == RegexProgram.CAPTURE) {
      groupOffsets[instruction.arg] = offset;
    }
    return result;
  }

  private BitSet getReachable(int targetOffset) {
    while (targetOffset > blockEnd) {
      Checkpoint checkpoint = checkpoints.pop();
      blockStart = Math.max(input.from, blockEnd);
      blockEnd = checkpoint.offset;
      State state = checkpoint.state;
      blockStates[blockEnd - blockStart] = state;
      for (int offset = blockEnd; offset > blockStart; ) {
        offset = input.findPreviousChar(offset);
        state = getTransition(state, offset);
        blockStates[offset - blockStart] = state;
      }
    }
    return blockStates[targetOffset - blockStart].reachable;
  }

  /// Returns the state at `offset`, given the state after the character at `offset`.
  private State getTransition(State next, int offset) {
    stepCount++;
    int codePoint = input.getCodePoint(offset);
    int key = codePoint * CONTEXT_COUNT + getContext(offset);
    var transitions = next.asciiTransitions;
    State state =
        codePoint >= 128
            ? next.otherTransitions.get(key)
            : transitions == null ? null : transitions[key];
    if (state != null) {
      return state;
    }
    state = computeState(next.reachable, codePoint, offset);
    // An evicted state gets no transitions, which would keep other evicted states on the heap.
    if (!next.equals(stateCache.get(next.reachable))) {
      return state;
    }
    if (codePoint >= 128) {
      next.otherTransitions.put(key, state);
      nonAsciiTransitionCount++;
    } else {
      transitions = transitions == null ? new State[128 * CONTEXT_COUNT] : transitions;
      transitions[key] = state;
      next.asciiTransitions = transitions;
    }
    return state;
  }

  private int getContext(int offset) {
    if (offset == input.from) {
      return 0;
    }
    byte previous = input.bytes[offset - 1];
    return previous == '\n' ? 1 : ByteRegexMatcher.isWordByte(previous) ? 2 : 3;
  }

  private State computeState(BitSet nextReachable, int codePoint, int offset) {
    Instruction[] instructions = program.instructions;
    var reachable = new BitSet();
    Deque<Integer> stack = new ArrayDeque<>();
    for (int index = 0; index < instructions.length; index++) {
      Instruction instruction = instructions[index];
      if (instruction.opcode == RegexProgram.MATCH
          || (instruction.opcode >= RegexProgram.RUNE
              && nextReachable.get(instruction.out)
              && instruction.matchesCodePoint(codePoint))) {
        reachable.set(index);
        stack.push(index);
      }
    }
    int flags = input.computeAssertionFlags(offset);
    while (!stack.isEmpty()) {
      for (int index : predecessors.get(stack.pop())) {
        Instruction instruction = instructions[index];
        if (!reachable.get(index)
            && (instruction.opcode != RegexProgram.EMPTY_WIDTH
                || (instruction.arg & ~flags) == 0)) {
          reachable.set(index);
          stack.push(index);
        }
      }
    }
    if (stateCache.size() >= MAX_CACHED_STATES
        || nonAsciiTransitionCount >= MAX_NON_ASCII_TRANSITIONS) {
      for (State state : stateCache.values()) {
        state.asciiTransitions = null;
        state.otherTransitions.clear();
      }
      stateCache.clear();
      nonAsciiTransitionCount = 0;
    }
    return stateCache.computeIfAbsent(reachable, State::new);
  }
}
