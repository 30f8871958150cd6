package dev.sediment.codec.msgpack;

/// The logical type of a msgpack value, independent of its encoding.
public enum ValueType {
  NIL,
  BOOLEAN,
  /// An integer in the range of `long`.
  INTEGER,
  /// An integer from 2^63 to 2^64-1.
  UNSIGNED,
  FLOAT,
  /// A str or a bin. Senders use them interchangeably, and either may be invalid UTF-8.
  STRING,
  ARRAY,
  MAP,
  EXTENSION
}
