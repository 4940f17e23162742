package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A JSON object without nulls, on Jackson's streaming layer, which is quick to load. */
final class Json {
  private static final JsonFactory FACTORY = new JsonFactory();

  private final Map<String, Object> fields = new LinkedHashMap<>();

  /** Sets a field, unless the value is null. A duration becomes milliseconds. */
  Json with(String name, @Nullable Object value) {
    if (value != null) {
      fields.put(name, value instanceof Duration time ? (Object) time.toMillis() : value);
    }
    return this;
  }

  boolean has(String name) {
    return fields.containsKey(name);
  }

  @Nullable String text(String name) {
    return fields.get(name) instanceof String text ? text : null;
  }

  String text(String name, String otherwise) {
    return requireNonNullElse(text(name), otherwise);
  }

  @Nullable Long number(String name) {
    return fields.get(name) instanceof Long number ? number : null;
  }

  /** Returns a number that a Fencelog server always includes, and fails if it is missing. */
  long required(String name) {
    return present(name, number(name));
  }

  String requiredText(String name) {
    return present(name, text(name));
  }

  private static <T> T present(String name, @Nullable T value) {
    if (value == null) {
      throw new Failure(Exit.FAILED, "the server's answer has no " + name + "; is it Fencelog?");
    }
    return value;
  }

  /** Empty unless the field is a list of nothing but text. */
  List<String> texts(String name) {
    return fields.get(name) instanceof List<?> list
            && list.stream().allMatch(String.class::isInstance)
        ? list.stream().map(String.class::cast).toList()
        : List.of();
  }

  List<Json> objects(String name) {
    return fields.get(name) instanceof List<?> list
        ? list.stream().filter(Json.class::isInstance).map(Json.class::cast).toList()
        : List.of();
  }

  /** The fields as a URL's query, with its question mark. */
  String query() {
    var query = new StringJoiner("&", "?", "").setEmptyValue("");
    fields.forEach(
        (name, value) -> query.add(name + "=" + URLEncoder.encode(value.toString(), UTF_8)));
    return query.toString();
  }

  static Json parse(byte[] bytes) throws IOException {
    try (JsonParser parser = FACTORY.createParser(bytes)) {
      if (parser.nextToken() == JsonToken.START_OBJECT
          && read(parser) instanceof Json object
          && parser.nextToken() == null) {
        return object;
      }
      throw new JsonParseException(parser, "not one JSON object");
    }
  }

  private static @Nullable Object read(JsonParser parser) throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> {
        var object = new Json();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
          String name = parser.currentName();
          parser.nextToken();
          object.with(name, read(parser));
        }
        yield object;
      }
      case START_ARRAY -> {
        List<@Nullable Object> list = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          list.add(read(parser));
        }
        yield list;
      }
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT -> Long.valueOf(parser.getLongValue());
      case VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
      case VALUE_TRUE, VALUE_FALSE -> Boolean.valueOf(parser.getBooleanValue());
      default -> null;
    };
  }

  @Override
  public String toString() {
    var text = new StringWriter();
    try (JsonGenerator out = FACTORY.createGenerator(text)) {
      write(out, this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private static void write(JsonGenerator out, @Nullable Object value) throws IOException {
    if (value instanceof Json object) {
      out.writeStartObject();
      for (var field : object.fields.entrySet()) {
        out.writeFieldName(field.getKey());
        write(out, field.getValue());
      }
      out.writeEndObject();
    } else if (value instanceof List<?> list) {
      out.writeStartArray();
      for (Object item : list) {
        write(out, item);
      }
      out.writeEndArray();
    } else {
      out.writeObject(value);
    }
  }
}
