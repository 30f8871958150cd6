package dev.sediment.transform.join;

import java.util.List;

/// The text of a multi-line event that a later line may still continue.
///
/// @param parts the confirmed lines as one part, and then each tentative line, as ISO 8859-1 and
///   without the last line terminator
/// @param isInMatch true if the text is the remainder of a divided event, and ends in a possible
///   match of a mask
public record OpenText(String tag, String fieldName, List<String> parts, boolean isInMatch) {}
