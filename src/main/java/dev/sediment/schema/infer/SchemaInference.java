package dev.sediment.schema.infer;

import static dev.sediment.schema.ColumnNames.allocateUniqueName;
import static dev.sediment.schema.ColumnNames.toInferredName;
import static dev.sediment.schema.infer.FieldProfile.ObservedType.ARRAY;
import static dev.sediment.schema.infer.FieldProfile.ObservedType.OBJECT;
import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingLong;

import module java.base;

import dev.sediment.event.OtlpField;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Field;
import dev.sediment.schema.Field.Role;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.ListType;
import dev.sediment.schema.Type.MapType;
import dev.sediment.schema.Type.Primitive;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.Types;
import dev.sediment.schema.infer.FieldProfile.ObservedType;
import org.jspecify.annotations.Nullable;

/// Appends the columns that a record profile requires. Never changes an existing column.
public final class SchemaInference {
  static final int MAX_LEAF_COUNT = 1_000;

  /// Every file's footer contains the schema, and several are loaded at once. The leaf limit alone
  /// permits twelve times this size, with long keys at every level.
  private static final int MAX_SCHEMA_BYTES = 1 << 20;

  private static final int UNCONDITIONAL_LEAF_COUNT = 200;
  private static final int MIN_ROWS_PER_NEW_LEAF = 10;
  private static final Pattern MAP_KEY_PATTERN =
      Pattern.compile(
          "(?is).*(labels|annotations|headers|cookies)|tags|params|env|((otel_)?scope_)?attributes");
  private static final Set<String> RESOURCE_KEYS = Set.of("resource", "otel_resource");
  private static final Set<String> SCOPE_KEYS = Set.of("scope_attributes", "otel_scope_attributes");
  private static final Set<ObservedType> TEXT_TYPES =
      Set.of(ObservedType.STRING, ObservedType.TIMESTAMP);

  /// Loggers disagree on the types of these fields, so the first chunk must not determine them.
  private static final Set<String> STRING_COLUMN_NAMES =
      Set.of("level", "severity", "msg", "message");

  /// A proposed new column that has no child columns.
  private record Candidate(FieldProfile profile, String suffix, int leafCount) {}

  /// A further column for the source key of a primary column.
  private enum SiblingColumn {
    DOUBLE(ColumnNames.DOUBLE_SUFFIX, Primitive.DOUBLE, Role.FALLBACK),
    STRING(ColumnNames.STRING_SUFFIX, Primitive.STRING, Role.FALLBACK),
    NANOS(ColumnNames.NANOS_SUFFIX, Primitive.INT, Role.NANOS);

    final String suffix;
    final Primitive type;
    final Role role;

    SiblingColumn(String suffix, Primitive type, Role role) {
      this.suffix = suffix;
      this.type = type;
      this.role = role;
    }
  }

  private final FieldProfile root;
  private final boolean hasOtlpRecords;
  private final Predicate<Candidate> admissionFilter;

  private SchemaInference(
      FieldProfile root, boolean hasOtlpRecords, Predicate<Candidate> admissionFilter) {
    this.root = root;
    this.hasOtlpRecords = hasOtlpRecords;
    this.admissionFilter = admissionFilter;
  }

  /// Returns `columns` with the new columns appended.
  ///
  /// @param pinnedColumns the declared columns, which get neither fallback columns nor new fields
  /// @param reservedNames names that no top-level column may use
  public static Struct evolveSchema(
      Struct columns, RecordProfiler profiler, Struct pinnedColumns, Set<String> reservedNames) {
    FieldProfile root = profiler.getRootProfile();
    // The first pass only collects candidates, so that the most frequent keys are admitted first.
    List<Candidate> candidates = new ArrayList<>();
    new SchemaInference(root, profiler.hasOtlpRecords(), candidates::add)
        .inferStruct(columns, root, pinnedColumns, reservedNames);
    candidates.sort(comparingLong(candidate -> -candidate.profile().rowCount));

    List<Candidate> admittedCandidates = new ArrayList<>();
    int leafCount = Types.countLeaves(columns);
    for (Candidate candidate : candidates) {
      boolean isEligible =
          leafCount < UNCONDITIONAL_LEAF_COUNT
              || candidate.profile().rowCount >= MIN_ROWS_PER_NEW_LEAF
              || !candidate.suffix().isEmpty();
      int totalLeafCount = leafCount + candidate.leafCount() + ColumnNames.SYSTEM_COLUMNS.size();
      if (isEligible && totalLeafCount <= MAX_LEAF_COUNT) {
        admittedCandidates.add(candidate);
        leafCount += candidate.leafCount();
      }
    }
    long initialBytes = Types.estimateHeapBytes(columns);
    while (true) {
      var inference =
          new SchemaInference(
              root, profiler.hasOtlpRecords(), Set.copyOf(admittedCandidates)::contains);
      Struct newColumns = inference.inferStruct(columns, root, pinnedColumns, reservedNames);
      long addedBytes = Types.estimateHeapBytes(newColumns) - initialBytes;
      long availableBytes = Math.max(0, MAX_SCHEMA_BYTES - initialBytes);
      if (addedBytes <= availableBytes || admittedCandidates.isEmpty()) {
        return newColumns;
      }
      // A candidate's size depends on which parents are admitted, so drop the rarest in proportion.
      admittedCandidates =
          admittedCandidates.subList(
              0, (int) (admittedCandidates.size() * availableBytes / addedBytes));
    }
  }

  private Struct inferStruct(
      Struct existingColumns,
      FieldProfile profile,
      Struct pinnedColumns,
      Set<String> reservedNames) {
    List<Field> fields = new ArrayList<>(existingColumns.fields());
    Set<String> usedNames = Types.collectLowerCaseNames(existingColumns, reservedNames);
    Map<String, Integer> indexesBySource = Types.indexBySource(existingColumns);
    Map<String, Field> pinnedFields = Types.getFieldsBySource(pinnedColumns);
    Map<String, String> namesByKey = assignNewNames(profile, indexesBySource.keySet(), usedNames);

    for (FieldProfile child : profile.children) {
      Integer index = indexesBySource.get(child.key);
      Field pinnedField = pinnedFields.get(child.key);
      Type existingType = index == null ? null : fields.get(index).type();
      if ((pinnedField != null && pinnedField.role() == Role.DECLARED)
          || (existingType != null && !Types.isInferable(existingType))) {
        continue;
      }
      Struct pinnedChildren =
          pinnedField != null && pinnedField.type() instanceof Struct pinned
              ? pinned
              : Struct.EMPTY;
      Type fixedType = existingType == null && profile.equals(root) ? findFixedType(child) : null;
      Type type =
          fixedType != null
              ? proposeType(child, fixedType)
              : evolveType(existingType, child, pinnedChildren);
      if (type == null) {
        continue;
      }
      Field field;
      if (index == null) {
        field = Field.createInferred(namesByKey.getOrDefault(child.key, ""), child.key, type);
        fields.add(field);
      } else {
        field = fields.get(index).withType(type);
        fields.set(index, field);
      }
      if (type == Primitive.BIGINT && child.needsDoubleFallback) {
        addSiblingColumn(fields, usedNames, field, child, SiblingColumn.DOUBLE);
      }
      if (type instanceof Type.Timestamp && child.needsNanos) {
        addSiblingColumn(fields, usedNames, field, child, SiblingColumn.NANOS);
      }
      if (hasTypeMismatch(child, type)) {
        addSiblingColumn(fields, usedNames, field, child, SiblingColumn.STRING);
      }
    }
    return new Struct(fields);
  }

  /// Assigns column names to new keys. A key that is already a valid name has priority for it.
  private static Map<String, String> assignNewNames(
      FieldProfile profile, Set<String> existingKeys, Set<String> usedNames) {
    Map<String, String> namesByKey = new HashMap<>();

    profile.children.stream()
        .map(child -> child.key)
        .filter(key -> !existingKeys.contains(key))
        .sorted(comparing(key -> !ColumnNames.sanitize(key).equals(key)))
        .forEach(key -> namesByKey.put(key, allocateUniqueName(toInferredName(key), usedNames)));
    return namesByKey;
  }

  private void addSiblingColumn(
      List<Field> fields,
      Set<String> usedNames,
      Field field,
      FieldProfile child,
      SiblingColumn sibling) {
    Predicate<Field> isSibling =
        f ->
            f.role() == sibling.role
                && f.type() == sibling.type
                && f.source().equals(field.source());
    if (fields.stream().noneMatch(isSibling)
        && admissionFilter.test(new Candidate(child, sibling.suffix, 1))) {
      String name =
          allocateUniqueName(field.name().toLowerCase(Locale.ROOT) + sibling.suffix, usedNames);
      fields.add(Field.createInferred(name, field.source(), sibling.type).withRole(sibling.role));
    }
  }

  /// Returns the type that the name of a new top-level column determines, or null.
  private @Nullable Type findFixedType(FieldProfile profile) {
    if (STRING_COLUMN_NAMES.contains(ColumnNames.sanitize(profile.key))) {
      return Primitive.STRING;
    }
    OtlpField field = hasOtlpRecords ? OtlpField.findByKey(profile.key) : null;
    return switch (field) {
      case BODY,
          SEVERITY_TEXT,
          EVENT_NAME,
          TRACE_ID,
          SPAN_ID,
          SERVICE_NAME,
          SCHEMA_URL,
          SCOPE_NAME,
          SCOPE_VERSION,
          SCOPE_SCHEMA_URL ->
          Primitive.STRING;
      case ATTRIBUTES, RESOURCE, SCOPE_ATTRIBUTES ->
          profile.observedTypes.contains(OBJECT) ? new MapType(Primitive.STRING) : null;
      // The decoder writes each of the other fields with one type.
      case null, default -> null;
    };
  }

  /// Returns `type`, or null if `profile` has no value or its column is not admitted.
  private @Nullable Type proposeType(FieldProfile profile, Type type) {
    var candidate = new Candidate(profile, "", Types.countLeaves(type));
    return !profile.observedTypes.isEmpty() && admissionFilter.test(candidate) ? type : null;
  }

  /// Returns `existingType` with new nested fields, a new type, or null if none is inferable yet.
  private @Nullable Type evolveType(
      @Nullable Type existingType, FieldProfile profile, Struct pinnedColumns) {
    return switch (existingType) {
      case null -> inferType(profile);
      case Struct struct -> inferStruct(struct, profile, pinnedColumns, Set.of());
      case ListType(var element) when profile.element != null ->
          new ListType(Objects.requireNonNull(evolveType(element, profile.element, Struct.EMPTY)));
      case Type.Container _, Type.Scalar _ -> existingType;
    };
  }

  private @Nullable Type inferType(FieldProfile profile) {
    if (profile.observedTypes.isEmpty()) {
      return null;
    }
    if (profile.hasOnlyType(ARRAY)) {
      Type element = profile.element == null ? null : inferType(profile.element);
      return element == null
          ? null
          : new ListType(needsNanos(profile.element, element) ? Primitive.STRING : element);
    }
    if (profile.hasOnlyType(OBJECT) && hasDynamicKeys(profile)) {
      boolean isAdmitted = admissionFilter.test(new Candidate(profile, "", 2));
      return isAdmitted ? new MapType(Primitive.STRING) : null;
    }
    if (profile.hasOnlyType(OBJECT)) {
      Struct struct = inferStruct(Struct.EMPTY, profile, Struct.EMPTY, Set.of());
      return struct.fields().isEmpty() ? null : struct;
    }
    if (!admissionFilter.test(new Candidate(profile, "", 1))) {
      return null;
    }
    Set<ObservedType> types = profile.observedTypes;
    if (types.equals(EnumSet.of(ObservedType.INTEGER, ObservedType.FLOAT))) {
      return Primitive.DOUBLE;
    }
    return types.size() == 1 ? types.iterator().next().toScalarType() : Primitive.STRING;
  }

  /// Returns true if list elements of `type` would need a nanoseconds column, which they cannot
  /// have.
  private static boolean needsNanos(@Nullable FieldProfile element, Type type) {
    return element != null && element.needsNanos && type instanceof Type.Timestamp;
  }

  /// Returns true if the object's keys are data, which would add columns without bound.
  private static boolean hasDynamicKeys(FieldProfile profile) {
    List<FieldProfile> children = profile.children;
    long keyCount = children.size() + profile.evictedKeyCount;
    boolean isFlat = children.stream().noneMatch(child -> child.observedTypes.contains(OBJECT));
    boolean hasNumericKeys =
        children.stream().allMatch(c -> !c.key.isEmpty() && Character.isDigit(c.key.charAt(0)));
    boolean hasMostlyUniqueKeys =
        keyCount > 32
            && keyCount * profile.rowCount > 4 * profile.entryCount
            && profile.entryCount < 10 * keyCount;
    boolean hasMapName = isFlat && MAP_KEY_PATTERN.matcher(profile.key).matches();
    // OpenTelemetry's resource has dotted keys or only strings. Others of that name stay structs.
    boolean isResource =
        RESOURCE_KEYS.contains(profile.key)
            && (children.stream().anyMatch(child -> child.key.contains("."))
                || children.stream()
                    .allMatch(child -> TEXT_TYPES.containsAll(child.observedTypes)));
    return keyCount > 0
        && (hasMapName
            || isResource
            || SCOPE_KEYS.contains(profile.key)
            || hasNumericKeys
            || hasMostlyUniqueKeys
            || keyCount > MAX_LEAF_COUNT);
  }

  /// Returns true if a column of `type` would send any profiled value to a string fallback column.
  private static boolean hasTypeMismatch(FieldProfile profile, Type type) {
    FieldProfile element = profile.element;
    return switch (type) {
      case Struct _, MapType _ -> !profile.hasOnlyType(OBJECT);
      case ListType(var elementType) ->
          !profile.hasOnlyType(ARRAY)
              || (element != null
                  && (hasTypeMismatch(element, elementType)
                      || needsNanos(element, elementType)
                      || (elementType == Primitive.BIGINT && element.needsDoubleFallback)));
      case Primitive.STRING -> false;
      case Type.Scalar _ ->
          profile.observedTypes.contains(OBJECT)
              || profile.observedTypes.contains(ARRAY)
              || profile.mismatchedTypes.stream().anyMatch(t -> t.toScalarType().equals(type));
    };
  }
}
