package dev.sediment.parquet.writer;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.KeyIndex;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.schema.Field;
import dev.sediment.schema.Type;
import org.jspecify.annotations.Nullable;

/// Writes a struct field or the row itself. The cost is proportional to the record's key count, not
/// the table's field count: the level of each slot is logged, and a child that skipped slots
/// backfills them from the log, as runs, at its next value or at the end of the batch.
final class StructFieldWriter extends FieldWriter {
  /// The writers for one record key.
  static final class Member {
    final Field field;

    /// Null if the key's value is stored in the partition path.
    final @Nullable FieldWriter writer;

    final List<FieldWriter> fallbackWriters = new ArrayList<>(0);
    final byte @Nullable [] defaultValue;

    /// 1 if the field is required, else 0, for branch-free counting.
    final int requiredIncrement;

    /// The last `visitCount` with a non-nil value for the key, and with the key present.
    long lastValueVisit;

    long lastKeyVisit;

    Member(Field field, @Nullable FieldWriter writer, byte @Nullable [] defaultValue) {
      this.field = field;
      this.writer = writer;
      this.defaultValue = defaultValue;
      this.requiredIncrement = field.required() ? 1 : 0;
    }
  }

  private final KeyIndex<Member> memberIndex = new KeyIndex<>();
  private final List<FieldWriter> children = new ArrayList<>();
  private final Member[] membersWithDefault;
  private final Member[] requiredMembers;
  private final LevelRuns levelLog = new LevelRuns();
  private final MsgpackCursor defaultCursor = new MsgpackCursor();
  private long visitCount;

  StructFieldWriter(Type type, int definitionLevel, List<Member> members, RowWriteState rowState) {
    super(type, definitionLevel, rowState);
    for (Member member : members) {
      memberIndex.put(member.field.source().getBytes(UTF_8), member);
      if (member.writer != null) {
        children.add(member.writer);
      }
      children.addAll(member.fallbackWriters);
    }
    membersWithDefault =
        members.stream().filter(m -> m.defaultValue != null).toArray(Member[]::new);
    requiredMembers = members.stream().filter(m -> m.field.required()).toArray(Member[]::new);
  }

  @Override
  boolean write(MsgpackCursor cursor, int repetitionLevel) {
    if (cursor.peekType() != ValueType.MAP) {
      return false;
    }
    int slot = levelLog.slotCount;
    levelLog.add(LevelRuns.packLevels(repetitionLevel, definitionLevel), 1);
    long currentVisit = ++visitCount;
    int requiredValueCount = 0;
    memberIndex.rewind();
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      int keyOffset = cursor.getPosition();
      Member member = memberIndex.read(cursor);
      int valueOffset = cursor.getPosition();
      if (member == null) {
        rowState.handleUnknownKey(cursor, valueOffset);
      } else if (cursor.skipNil()) {
        member.lastKeyVisit = currentVisit;
      } else if (member.lastValueVisit == currentVisit) {
        rowState.mayHaveViolation = true;
        rowState.handleDuplicateKey(cursor, keyOffset);
      } else {
        member.lastValueVisit = currentVisit;
        if (member.writer != null && tryWriteChild(member.writer, cursor, slot, repetitionLevel)) {
          requiredValueCount += member.requiredIncrement;
        } else {
          writeFallback(member, cursor, valueOffset, slot, repetitionLevel);
        }
      }
    }
    if (requiredValueCount < requiredMembers.length) {
      rowState.mayHaveViolation = true;
    }
    if (membersWithDefault.length > 0) {
      writeDefaults(slot, repetitionLevel);
    }
    return true;
  }

  private boolean tryWriteChild(
      FieldWriter child, MsgpackCursor cursor, int slot, int repetitionLevel) {
    if (child.writtenSlotCount != slot) {
      backfillNulls(child, slot);
    }
    if (!child.write(cursor, repetitionLevel)) {
      return false;
    }
    child.writtenSlotCount = slot + 1;
    return true;
  }

  /// Handles a value that the key's primary column does not accept.
  private void writeFallback(
      Member member, MsgpackCursor cursor, int valueOffset, int slot, int repetitionLevel) {
    cursor.seek(valueOffset);
    if (member.writer == null) {
      rowState.handlePartitionValue(cursor);
      return;
    }
    if (cursor.skipAndCheckEmpty()) {
      return;
    }
    for (FieldWriter fallbackWriter : member.fallbackWriters) {
      cursor.seek(valueOffset);
      if (tryWriteChild(fallbackWriter, cursor, slot, repetitionLevel)) {
        rowState.typeMismatchCount++;
        return;
      }
    }
    rowState.handleTypeMismatch(cursor, valueOffset);
    if (member.field.role() == Field.Role.INFERRED) {
      rowState.needsNewColumn = true;
    }
  }

  private void writeDefaults(int slot, int repetitionLevel) {
    for (Member member : membersWithDefault) {
      if (isAbsent(member) && member.writer != null && member.defaultValue != null) {
        // Discard unmapped offsets: they refer to the default value, not to the record.
        int unmappedCount = rowState.unmappedValues.offsetCount;
        tryWriteChild(
            member.writer, defaultCursor.reset(member.defaultValue, 0), slot, repetitionLevel);
        rowState.unmappedValues.offsetCount = unmappedCount;
      }
    }
  }

  private boolean isAbsent(Member member) {
    return member.lastValueVisit != visitCount && member.lastKeyVisit != visitCount;
  }

  private void backfillNulls(FieldWriter child, int slot) {
    while (child.writtenSlotCount < slot) {
      int runEnd = child.parentRunStart + levelLog.getLength(child.parentRunIndex);
      if (runEnd <= child.writtenSlotCount) {
        child.parentRunIndex++;
        child.parentRunStart = runEnd;
      } else {
        int end = Math.min(runEnd, slot);
        child.writeNulls(levelLog.getLevel(child.parentRunIndex), end - child.writtenSlotCount);
        child.writtenSlotCount = end;
      }
    }
  }

  @Override
  void writeNulls(int level, int nullCount) {
    levelLog.add(level, nullCount);
  }

  @Override
  boolean canWrite(MsgpackCursor cursor) {
    return cursor.peekType() == ValueType.MAP;
  }

  @Override
  void flushNulls() {
    for (FieldWriter child : children) {
      backfillNulls(child, levelLog.slotCount);
      child.writtenSlotCount = 0;
      child.parentRunIndex = 0;
      child.parentRunStart = 0;
      child.flushNulls();
    }
    levelLog.clear();
  }

  @Override
  @Nullable String findNestedViolation(MsgpackCursor cursor) {
    visitCount++;
    memberIndex.rewind();
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      Member member = memberIndex.read(cursor);
      if (member == null || member.writer == null) {
        cursor.skip();
        continue;
      }
      member.lastKeyVisit = visitCount;
      // An inferred column has fallback columns for mismatches, but may contain declared fields.
      if (member.field.role() != Field.Role.DECLARED
          && !(member.writer instanceof StructFieldWriter && cursor.peekType() == ValueType.MAP)) {
        cursor.skip();
        continue;
      }
      String violation = member.writer.findViolation(cursor, member.field.required());
      if (violation != null) {
        return "." + member.field.name() + violation;
      }
    }
    for (Member member : requiredMembers) {
      if (isAbsent(member) && member.defaultValue == null) {
        return "." + member.field.name() + ": a value is required";
      }
    }
    return null;
  }
}
