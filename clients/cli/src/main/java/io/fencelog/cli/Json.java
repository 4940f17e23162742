package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.cli.output.Terminal;
import io.fencelog.client.internal.http.JsonText;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Typed access to the fields of a JSON object, which has no nulls. */
public record Json(Map<String, Object> fields) {
  public Json() {
    this(new LinkedHashMap<>());
  }

  /** Sets a field, unless the value is null. A duration becomes milliseconds. */
  public Json with(String name, @Nullable Object value) {
    if (value != null) {
      fields.put(name, value instanceof Duration time ? (Object) time.toMillis() : value);
    }
    return this;
  }

  public boolean has(String name) {
    return fields.containsKey(name);
  }

  public boolean isTrue(String name) {
    return Boolean.TRUE.equals(fields.get(name));
  }

  public @Nullable String text(String name) {
    return fields.get(name) instanceof String text ? text : null;
  }

  public String text(String name, String otherwise) {
    return requireNonNullElse(text(name), otherwise);
  }

  public @Nullable Long number(String name) {
    return fields.get(name) instanceof Long number ? number : null;
  }

  /** Returns a number that a Fencelog server always includes, and fails if it is missing. */
  public long required(String name) {
    return present(name, number(name));
  }

  public String requiredText(String name) {
    return present(name, text(name));
  }

  private static <T> T present(String name, @Nullable T value) {
    if (value == null) {
      throw new Failure(Exit.FAILED, "the server's answer has no " + name + "; is it Fencelog?");
    }
    return value;
  }

  /** Empty unless the field is a list of nothing but text. */
  public List<String> texts(String name) {
    return fields.get(name) instanceof List<?> list
            && list.stream().allMatch(String.class::isInstance)
        ? list.stream().map(String.class::cast).toList()
        : List.of();
  }

  /** Empty unless the field is an object. */
  @SuppressWarnings("unchecked") // JsonText reads every object as such a map.
  public Json object(String name) {
    return fields.get(name) instanceof Map<?, ?> map
        ? new Json((Map<String, Object>) map)
        : new Json();
  }

  @SuppressWarnings("unchecked") // JsonText reads every object as such a map.
  public List<Json> objects(String name) {
    return fields.get(name) instanceof List<?> list
        ? list.stream()
            .filter(Map.class::isInstance)
            .map(each -> new Json((Map<String, Object>) each))
            .toList()
        : List.of();
  }

  @Override
  public String toString() {
    return Terminal.printableJson(JsonText.write(fields));
  }
}
