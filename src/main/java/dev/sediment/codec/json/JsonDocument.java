package dev.sediment.codec.json;

import module java.base;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.CharacterEscapes;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import org.jspecify.annotations.Nullable;

/// An object of a small stored JSON document, read and written by explicit key. Uses jackson-core
/// only, because the daemon must not load Jackson Databind.
///
/// @param <E> the exception type thrown for an invalid document
public final class JsonDocument<E extends Exception> {
  private static final JsonFactory FACTORY =
      new JsonFactoryBuilder()
          .disable(JsonWriteFeature.WRITE_HEX_UPPER_CASE)
          .characterEscapes(new StoredEscapes())
          .build();

  private final Map<?, ?> fields;
  private final Function<String, E> exceptionFactory;

  /// Writes the fields of an object, without its braces.
  public interface Content {
    void writeFields(JsonGenerator generator) throws IOException;
  }

  private JsonDocument(Object value, Function<String, E> exceptionFactory) {
    this.fields = value instanceof Map<?, ?> map ? map : Map.of();
    this.exceptionFactory = exceptionFactory;
  }

  /// Returns `content` as one JSON object without whitespace.
  public static String toJson(Content content) {
    var json = new StringWriter();
    try (var generator = FACTORY.createGenerator(json)) {
      generator.writeStartObject();
      content.writeFields(generator);
      generator.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return json.toString();
  }

  /// Returns the root of `json`. `exceptionFactory` receives the error message.
  public static <E extends Exception> JsonDocument<E> parse(
      byte[] json, Function<String, E> exceptionFactory) throws E {
    Object root;
    try (JsonParser parser = FACTORY.createParser(json)) {
      root = readValue(parser, parser.nextToken());
      if (parser.nextToken() != null) {
        throw new JsonParseException(parser, "unexpected content after the document");
      }
    } catch (JsonProcessingException e) {
      var location = e.getLocation();
      String position = location == null ? "" : " at byte " + location.getByteOffset();
      throw exceptionFactory.apply(e.getOriginalMessage() + position);
    } catch (IOException e) {
      throw exceptionFactory.apply(e.toString());
    }
    return new JsonDocument<>(root, exceptionFactory);
  }

  public boolean hasField(String key) {
    return fields.containsKey(key);
  }

  public boolean isString(String key) {
    return fields.get(key) instanceof String;
  }

  public String getString(String key) throws E {
    return requireType(key, fields.get(key), String.class);
  }

  public String getString(String key, String defaultValue) throws E {
    return hasField(key) ? getString(key) : defaultValue;
  }

  public long getLong(String key) throws E {
    return requireType(key, fields.get(key), Long.class);
  }

  public boolean getBoolean(String key) throws E {
    return requireType(key, fields.get(key), Boolean.class);
  }

  public JsonDocument<E> getObject(String key) throws E {
    return new JsonDocument<>(requireType(key, fields.get(key), Map.class), exceptionFactory);
  }

  /// Returns the elements of an array. A non-object element has no fields.
  public List<JsonDocument<E>> getObjects(String key) throws E {
    List<?> elements = requireType(key, fields.get(key), List.class);
    return elements.stream().map(element -> new JsonDocument<>(element, exceptionFactory)).toList();
  }

  public List<String> getStrings(String key) throws E {
    List<String> strings = new ArrayList<>();
    for (Object element : requireType(key, fields.get(key), List.class)) {
      strings.add(requireType(key, element, String.class));
    }
    return strings;
  }

  private <T> T requireType(String key, @Nullable Object value, Class<T> expectedType) throws E {
    if (value == null || !expectedType.isInstance(value)) {
      throw exceptionFactory.apply("\"" + key + "\" is missing or of the wrong type");
    }
    return expectedType.cast(value);
  }

  /// Reads the value that starts at `token`. Returns `token` itself for a null or a fraction, which
  /// no getter accepts.
  private static Object readValue(JsonParser parser, @Nullable JsonToken token) throws IOException {
    return switch (token) {
      case null -> throw new JsonParseException(parser, "unexpected end of input");
      case START_OBJECT -> {
        Map<String, Object> object = new HashMap<>();
        while (parser.nextToken() != JsonToken.END_OBJECT) {
          object.putIfAbsent(parser.currentName(), readValue(parser, parser.nextToken()));
        }
        yield object;
      }
      case START_ARRAY -> {
        List<Object> array = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          array.add(readValue(parser, parser.currentToken()));
        }
        yield array;
      }
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT -> parser.getLongValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      default -> token;
    };
  }

  /// Stored documents have no short escape for backspace or form feed, like [MsgpackToJson].
  private static final class StoredEscapes extends CharacterEscapes {
    @Override
    public int[] getEscapeCodesForAscii() {
      int[] escapes = standardAsciiEscapesForJSON();
      escapes['\b'] = ESCAPE_STANDARD;
      escapes['\f'] = ESCAPE_STANDARD;
      return escapes;
    }

    @Override
    public @Nullable SerializableString getEscapeSequence(int character) {
      return null;
    }
  }
}
