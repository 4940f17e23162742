package io.fencelog.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.fencelog.cli.input.LineReader.BadLine;
import io.fencelog.cli.output.Output;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One line of JSON Lines: an object with known fields. A field that is null counts as absent. */
public final class JsonLine {
  private static final JsonFactory FACTORY = new JsonFactory();

  /** The most that any namespace allows. */
  private static final int MAX_VALUE_BYTES = 768 << 10;

  /** A string's content, or any other JSON exactly as it was written. */
  private record Field(JsonToken type, String text) {}

  private final Map<String, Field> fields = new HashMap<>();

  public JsonLine(String line, List<String> known) throws BadLine {
    if (line.startsWith("[")) {
      throw new BadLine("it begins a JSON array; put one item on each line, as jq -c '.[]' does");
    } else if (!line.startsWith("{")) {
      throw new BadLine("it is not a JSON object");
    }
    try (JsonParser parser = FACTORY.createParser(line)) {
      parser.nextToken();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        if (!known.contains(name)) {
          throw new BadLine(
              "there is no field '%s', only %s; your own data goes in value"
                  .formatted(Output.brief(name), String.join(", ", known)));
        } else if (fields.put(name, field(parser, line)) != null) {
          throw new BadLine("it has " + name + " twice");
        }
      }
      if (parser.currentLocation().getCharOffset() < line.length()) {
        throw new BadLine("it goes on after its JSON object");
      }
    } catch (JsonProcessingException e) {
      throw notJson(e, line);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    fields.values().removeIf(field -> field.type() == JsonToken.VALUE_NULL);
  }

  private static Field field(JsonParser parser, String line) throws IOException {
    JsonToken type = parser.nextToken();
    if (type.isScalarValue()) {
      return new Field(type, parser.getText());
    }
    int start = (int) parser.currentTokenLocation().getCharOffset();
    int end = (int) parser.skipChildren().currentLocation().getCharOffset();
    return new Field(type, line.substring(start, end));
  }

  private static BadLine notJson(JsonProcessingException e, String line) {
    if (e.getOriginalMessage().startsWith("Unexpected end-of-input")) {
      return new BadLine(
          "its JSON object does not end; each must be whole on one line, as jq -c writes them");
    }
    long column = e.getLocation() == null ? line.length() : e.getLocation().getColumnNr();
    // The end of Jackson's message is about the parser's configuration.
    String what = e.getOriginalMessage().split(": enable `| \\((start marker|for|not rec)", 2)[0];
    return new BadLine("it is not valid JSON at column " + column + ": " + what);
  }

  /** Fails unless the text can be a name, or can end one that begins with so many bytes. */
  public static String requireName(String label, String text, int bytesBefore) throws BadLine {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isISOControl(text.charAt(i))) {
        throw new BadLine(label + " has a tab or another control character");
      }
    }
    int most = Protocol.MAX_NAME_BYTES - bytesBefore;
    if (encode(label, text).length > most) {
      throw new BadLine(label + " is longer than " + most + " bytes");
    }
    return text;
  }

  /** A string, or the digits of a whole number. A number such as 1.0 has no one spelling. */
  public @Nullable String name(String name) throws BadLine {
    Field field = fields.get(name);
    if (field == null) {
      return null;
    } else if (field.type() != JsonToken.VALUE_STRING
        && field.type() != JsonToken.VALUE_NUMBER_INT) {
      throw wrong(name, "a string or a whole number", field);
    }
    return requireName(name, field.text(), 0);
  }

  public @Nullable Long number(String name, long least, long most) throws BadLine {
    Field field = fields.get(name);
    if (field == null) {
      return null;
    }
    try {
      long number = new BigDecimal(field.text()).longValueExact();
      if (field.type().isNumeric() && number >= least && number <= most) {
        return number;
      }
    } catch (ArithmeticException | NumberFormatException e) {
      // Reported below.
    }
    throw wrong(name, "a whole number from " + least + " to " + most, field);
  }

  public boolean isTrue(String name) throws BadLine {
    Field field = fields.get(name);
    if (field != null && !field.type().isBoolean()) {
      throw wrong(name, "true or false", field);
    }
    return field != null && field.type() == JsonToken.VALUE_TRUE;
  }

  /** The bytes of {@code value} or {@code valueBase64}, in Base64. */
  public @Nullable String value() throws BadLine {
    Field text = fields.get("value");
    Field base64 = fields.get("valueBase64");
    if (text != null && base64 != null) {
      throw new BadLine("it has both value and valueBase64");
    }
    byte[] value =
        text != null ? encode("value", text.text()) : base64 != null ? decode(base64) : null;
    if (value != null && value.length > MAX_VALUE_BYTES) {
      throw new BadLine(
          "the value is too large, at " + value.length + " bytes; give a reference to it instead");
    }
    return value == null ? null : Base64.getEncoder().encodeToString(value);
  }

  private static byte[] decode(Field base64) throws BadLine {
    try {
      if (base64.type() == JsonToken.VALUE_STRING) {
        return Base64.getDecoder().decode(base64.text().replaceAll("[\r\n]", ""));
      }
    } catch (IllegalArgumentException e) {
      // Reported below.
    }
    throw wrong("valueBase64", "a string in Base64", base64);
  }

  private static byte[] encode(String label, String text) throws BadLine {
    byte[] bytes = text.getBytes(UTF_8);
    if (!new String(bytes, UTF_8).equals(text)) {
      throw new BadLine(label + " has half of a surrogate pair");
    }
    return bytes;
  }

  private static BadLine wrong(String name, String wanted, Field field) {
    String quote = field.type() == JsonToken.VALUE_STRING ? "\"" : "";
    return new BadLine(
        name + " must be " + wanted + ", not " + quote + Output.brief(field.text()) + quote);
  }
}
