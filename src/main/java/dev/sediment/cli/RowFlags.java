package dev.sediment.cli;

import module java.base;

import dev.sediment.filter.Condition;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/// The flags that select rows and fields, in every command that prints rows.
final class RowFlags {
  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = ArgumentConverters.InstantConverter.class,
      description = "Minimum _time, as an age or a timestamp: 10m, 2h or 2027-01-31T09:00:00Z.")
  @Nullable Instant since;

  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      converter = ArgumentConverters.ConditionConverter.class,
      description = "Row filter, such as 'status >= 500'. May be repeated.")
  List<Condition> conditions = new ArrayList<>();

  @Option(
      names = "--grep",
      paramLabel = "REGEX",
      description = "Only rows that contain this string or match it as a regular expression.")
  @Nullable String grepPattern;

  /// Empty for all fields.
  @Option(
      names = "--select",
      paramLabel = "FIELD",
      split = ArgumentConverters.FieldPathConverter.SEPARATOR,
      splitSynopsisLabel = ",",
      converter = ArgumentConverters.FieldPathConverter.class,
      description = "Print only these fields, such as _time,user.id.")
  List<String> selectedFields = new ArrayList<>();
}
