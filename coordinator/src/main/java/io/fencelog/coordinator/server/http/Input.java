package io.fencelog.coordinator.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.internal.Refusals;
import io.fencelog.coordinator.server.access.Names;
import io.fencelog.schemas.Protocol;
import io.javalin.http.Context;
import java.math.BigDecimal;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a query or a {@link JsonBody}. Nothing is ignored or coerced, because a misspelt
 * precondition would then silently go unchecked. Each error is a {@link Problem} that names the
 * field.
 */
public final class Input {
  private final List<String> known;
  private final boolean allText;
  private final Map<String, Object> values = new HashMap<>();

  Input(List<String> known, boolean allText) {
    this.known = known;
    this.allText = allText;
  }

  /** A request's query, which may have these parameters and no others. */
  public static Input query(Context context, String... known) {
    return query(Objects.requireNonNullElse(context.queryString(), ""), List.of(known));
  }

  static Input query(String query, List<String> known) {
    var input = new Input(known, true);
    for (String pair : query.split("&", -1)) {
      if (!pair.isEmpty()) {
        String[] parts = pair.split("=", 2);
        String name = unescape(null, parts[0]);
        input.expect(name);
        input.put(name, parts.length == 1 ? "" : unescape(name, parts[1]));
      }
    }
    return input;
  }

  /** Decodes strictly. The servlet would replace invalid UTF-8, and so yield a different name. */
  private static String unescape(@Nullable String field, String text) {
    try {
      String bytes = URLDecoder.decode(new String(text.getBytes(UTF_8), ISO_8859_1), ISO_8859_1);
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes.getBytes(ISO_8859_1))).toString();
    } catch (IllegalArgumentException | CharacterCodingException e) {
      throw Problem.invalid(field, "the query must be percent-encoded UTF-8");
    }
  }

  /** Refuses a field that is unknown, or has been given already. */
  void expect(String name) {
    if (!known.contains(name)) {
      String place = allText ? "query parameter " : "field ";
      String others = known.isEmpty() ? "none" : String.join(", ", known);
      throw Problem.invalid(
          name, "unknown " + place + Refusals.quote(name) + "; this route takes " + others);
    }
    if (values.containsKey(name)) {
      throw Problem.invalid(name, name + " is given twice");
    }
  }

  void put(String name, Object value) {
    values.put(name, value);
  }

  /** Any string, or null if the field was left out. */
  public @Nullable String text(String field) {
    Object value = given(field);
    if (value != null && !(value instanceof String)) {
      throw Problem.invalid(field, field + " must be a string");
    }
    return (String) value;
  }

  /** A name that may be empty or left out. */
  public String nameOrEmpty(String field) {
    return Objects.requireNonNullElse(nameOrNull(field), "");
  }

  public @Nullable String nameOrNull(String field) {
    String text = text(field);
    if (text != null && !Names.isValid(text)) {
      throw Problem.invalid(field, field + " " + Names.RULE);
    }
    return text;
  }

  /** A name that may be left out, but not be empty. */
  public @Nullable String name(String field) {
    String name = nameOrNull(field);
    if ("".equals(name)) {
      throw Problem.invalid(field, field + " must not be empty");
    }
    return name;
  }

  /** A list of different names, or null if the field was left out. */
  public @Nullable List<String> names(String field) {
    Object value = given(field);
    if (value == null) {
      return null;
    }
    if (!(value instanceof List<?> list) || list.isEmpty()) {
      throw notAList(field);
    }
    var names = new LinkedHashSet<String>();
    for (Object item : list) {
      String name = item.toString();
      if (name.isEmpty() || !Names.isValid(name)) {
        String rule = name.isEmpty() ? "must not be empty" : Names.RULE;
        throw Problem.invalid(field, "%s[%s] %s".formatted(field, names.size(), rule));
      }
      if (!names.add(name)) {
        throw Problem.invalid(field, field + " has " + Refusals.quote(name) + " twice");
      }
    }
    return List.copyOf(names);
  }

  /** A list of objects, or null if the field was left out. */
  public @Nullable List<Input> objects(String field) {
    Object value = given(field);
    if (value == null) {
      return null;
    }
    if (!(value instanceof List<?> list) || (list.isEmpty() && !field.equals("changes"))) {
      throw notObjects(field);
    }
    return list.stream().map(Input.class::cast).toList();
  }

  /** An object, or null if the field was left out. */
  public @Nullable Input object(String field) {
    Object value = given(field);
    if (value != null && !(value instanceof Input)) {
      throw notAnObject(field);
    }
    return (Input) value;
  }

  /** A body's true or false, or null if the field was left out. */
  public @Nullable Boolean bool(String field) {
    Object value = given(field);
    if (value != null && !(value instanceof Boolean)) {
      throw Problem.invalid(field, field + " must be true or false");
    }
    return (Boolean) value;
  }

  /** One of some symbols, which may be given in any case, or null if the field was left out. */
  public @Nullable String symbol(String field, List<String> symbols) {
    String text = text(field);
    if (text != null && !symbols.contains(text.toUpperCase(Locale.ROOT))) {
      String choice = String.join(", ", symbols).toLowerCase(Locale.ROOT);
      throw Problem.invalid(field, field + " must be one of these: " + choice);
    }
    return text == null ? null : text.toUpperCase(Locale.ROOT);
  }

  static Problem notAnObject(String field) {
    return Problem.invalid(field, field + " must be an object");
  }

  static Problem notObjects(String field) {
    return Problem.invalid(
        field, field + " must be an array of 1 to " + Protocol.MAX_RESOURCES + " objects");
  }

  static Problem notAList(String field) {
    return Problem.invalid(
        field, field + " must be an array of 1 to " + Protocol.MAX_RESOURCES + " strings");
  }

  public boolean has(String field) {
    return given(field) != null;
  }

  /** The one of these fields that was given. */
  public String oneOf(String... fields) {
    List<String> given = Stream.of(fields).filter(this::has).toList();
    if (given.size() != 1) {
      String choice = String.join(", ", fields);
      throw given.isEmpty()
          ? Problem.invalid(fields[0], "one of these is required: " + choice)
          : Problem.invalid(given.get(1), "give only one of these: " + choice);
    }
    return given.get(0);
  }

  /** Refuses fields that make no sense beside another. */
  public void exclude(String other, String... fields) {
    for (String field : fields) {
      if (has(field)) {
        throw Problem.invalid(field, field + " cannot be given with " + other);
      }
    }
  }

  /** A whole number in a range, or null if the field was left out. */
  public @Nullable Long number(String field, long min, long max) {
    Object value = given(field);
    if (value == null) {
      return null;
    }
    if (allText && value instanceof String text && text.matches("-?[0-9]{1,20}")) {
      value = new BigDecimal(text);
    }

    if (!(value instanceof BigDecimal number)) {
      throw notInRange(
          field, min, max, !allText && value instanceof String ? ", without quotes" : "");
    }
    try {
      // Some languages write every number like 30000.0, so a zero fraction is accepted.
      long whole = number.longValueExact();
      if (whole >= min && whole <= max) {
        return whole;
      }
    } catch (ArithmeticException e) {
      throw notInRange(field, min, max, "");
    }
    throw notInRange(field, min, max, "");
  }

  private static Problem notInRange(String field, long min, long max, String more) {
    return Problem.invalid(
        field, "%s must be a whole number from %s to %s%s".formatted(field, min, max, more));
  }

  /**
   * As {@link #number}, for a precondition. An explicit null is refused, because it is more likely
   * a bug in the caller than a request to skip the check.
   */
  public @Nullable Long guard(String field, long min, long max) {
    if (values.get(field) == JsonBody.Other.NULL) {
      throw Problem.invalid(field, field + " is null; give a number, or leave it out for no check");
    }
    return number(field, min, max);
  }

  /** A true or false that is false if left out. */
  public boolean flag(String field) {
    if (!allText) {
      return Boolean.TRUE.equals(bool(field));
    }
    String text = Objects.requireNonNullElse(text(field), "false");
    if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
      throw Problem.invalid(field, field + " must be true or false");
    }
    return Boolean.parseBoolean(text);
  }

  public static <T> T required(String field, @Nullable T value) {
    if (value == null) {
      throw Problem.invalid(field, field + " is required");
    }
    return value;
  }

  private @Nullable Object given(String field) {
    Object value = values.get(field);
    return value == JsonBody.Other.NULL ? null : value;
  }
}
