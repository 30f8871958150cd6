package dev.sediment.schema;

import static dev.sediment.schema.ColumnNames.allocateUniqueName;

import module java.base;

import dev.sediment.schema.Field.Role;
import dev.sediment.schema.Type.ListType;
import dev.sediment.schema.Type.MapType;
import dev.sediment.schema.Type.Struct;

/// Appends missing columns to a stored schema. On a conflict the stored column takes precedence.
public final class SchemaMerger {
  private SchemaMerger() {}

  /// Adds the declared columns. `reservedNames` restricts only pinned columns.
  static Struct mergeDeclared(Struct stored, DeclaredSchema declared, Set<String> reservedNames) {
    boolean isPinned = declared.inferenceEnabled();
    BinaryOperator<Struct> merger =
        (left, right) -> mergeDeclared(left, new DeclaredSchema(right, isPinned), Set.of());
    List<Field> fields = new ArrayList<>(stored.fields());
    Map<String, Integer> indexesBySource = Types.indexBySource(stored);
    var usedNames = Types.collectLowerCaseNames(stored, isPinned ? reservedNames : Set.of());
    for (Field field : declared.columns().fields()) {
      Integer index = indexesBySource.get(field.source());
      if (index == null) {
        String name = isPinned ? ColumnNames.toInferredName(field.name()) : field.name();
        Type type = mergeNested(Types.toStoredType(field.type()), field.type(), merger);
        fields.add(Field.createInferred(allocateUniqueName(name, usedNames), field.source(), type));
      } else {
        Type type = mergeNested(fields.get(index).type(), field.type(), merger);
        fields.set(index, fields.get(index).withType(type));
      }
    }
    return new Struct(fields);
  }

  /// Adds the columns of another copy of the schema, such as a daemon's cached copy.
  public static Struct mergeCached(Struct storedColumns, Struct cachedColumns) {
    List<Field> fields = new ArrayList<>(storedColumns.fields());
    Set<String> sourceKeys = Types.indexBySource(storedColumns).keySet();
    Set<String> usedNames = Types.collectLowerCaseNames(storedColumns, Set.of());
    Map<String, Integer> indexesByName = new HashMap<>();
    for (int index = 0; index < fields.size(); index++) {
      indexesByName.put(fields.get(index).name(), index);
    }
    List<Field> missingFields = new ArrayList<>();
    for (Field field : cachedColumns.fields()) {
      Integer index = indexesByName.get(field.name());
      if (index == null) {
        missingFields.add(field);
        continue;
      }
      Field storedField = fields.get(index);
      Type type = mergeNested(storedField.type(), field.type(), SchemaMerger::mergeCached);
      Role role = field.role() == Role.RETIRED ? Role.RETIRED : storedField.role();
      if (role == Role.RETIRED && storedField.role() == Role.INFERRED) {
        sourceKeys.remove(storedField.source());
      }
      fields.set(index, storedField.withType(type).withRole(role));
    }
    for (Field field : missingFields) {
      if (allocateUniqueName(field.name(), usedNames).equals(field.name())) {
        // If the source key now maps to another column, keep this one only to reserve its name.
        boolean isSuperseded = field.role() == Role.INFERRED && sourceKeys.contains(field.source());
        fields.add(isSuperseded ? field.withRole(Role.RETIRED) : field);
      }
    }
    return new Struct(fields);
  }

  /// Applies `merger` to the structs at corresponding positions in the two types.
  public static Type mergeNested(Type storedType, Type otherType, BinaryOperator<Struct> merger) {
    return switch (storedType) {
      case Struct left when otherType instanceof Struct right -> merger.apply(left, right);
      case ListType(var left) when otherType instanceof ListType(var right) ->
          new ListType(mergeNested(left, right, merger));
      case MapType(var left) when otherType instanceof MapType(var right) ->
          new MapType(mergeNested(left, right, merger));
      default -> storedType;
    };
  }
}
