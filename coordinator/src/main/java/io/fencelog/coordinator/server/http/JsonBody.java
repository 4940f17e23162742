package io.fencelog.coordinator.server.http;

import static io.fencelog.schemas.Protocol.MAX_RESOURCES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.Submission;
import io.fencelog.coordinator.server.http.api.CommandInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackReader;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads a request's body as one JSON object in UTF-8. The content type is ignored, because {@code
 * curl -d} labels JSON as a form. Parsing stops at the first error, and the only nesting allowed is
 * that of the fields which are named here.
 */
public final class JsonBody {
  /** Room for the largest value that a namespace can allow, with every byte escaped. */
  public static final int MAX_BYTES = 5 << 20;

  /** Room for that value in Base64 with line breaks. */
  private static final int MAX_STRING_CHARS = 1_100_000;

  private static final JsonFactory JSON =
      JsonFactory.builder()
          .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
          .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxDocumentLength(MAX_BYTES)
                  .maxStringLength(MAX_STRING_CHARS)
                  .maxNameLength(256)
                  .build())
          .build();

  /** Stands for a JSON null. */
  enum Other {
    NULL
  }

  /** The lists of objects, with the fields that those take. */
  private static final Map<String, List<String>> OBJECT_LISTS =
      Map.of(
          "leases", List.of("resource", "token"),
          "changes", CommandInput.fields(EntryChange.getClassSchema()),
          "tasks", CommandInput.fields(NewTask.getClassSchema()));

  /** The fields that are one object. */
  private static final Map<String, List<String>> OBJECTS =
      Map.of("submit", CommandInput.fields(Submission.getClassSchema()));

  private JsonBody() {}

  static Input read(InputStream body, List<String> known) {
    try (JsonParser parser = open(body)) {
      return fields(parser, known);
    } catch (CharacterCodingException e) {
      throw Problem.invalid(null, "the body must be UTF-8; send other bytes in valueBase64");
    } catch (IOException e) {
      throw cutShort();
    }
  }

  public static Problem tooLarge() {
    return Problem.tooLarge(null, "the body must be at most " + MAX_BYTES + " bytes");
  }

  public static Problem cutShort() {
    return Problem.invalid(null, "the body was cut short");
  }

  private static Input fields(JsonParser parser, List<String> known) throws IOException {
    var input = new Input(known, false);
    String field = null;
    try {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        throw Problem.invalid(null, "the body must be a JSON object, such as {\"resource\":\"a\"}");
      }
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        field = parser.currentName();
        input.expect(field);
        input.put(field, value(parser, field));
        field = null;
      }
      if (parser.nextToken() != null) {
        throw Problem.invalid(null, "the body goes on after its JSON object");
      }
      return input;
    } catch (JsonProcessingException e) {
      // The parser reads a number or a bare word together with the name before it.
      throw explain(e, parser.hasToken(JsonToken.FIELD_NAME) ? parser.currentName() : field);
    }
  }

  private static Problem explain(JsonProcessingException fault, @Nullable String field) {
    if (fault instanceof StreamConstraintsException) {
      return Problem.tooLarge(field, (field == null ? "the body" : field) + " is too long");
    }
    var at = fault.getLocation();
    String place = at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr();
    // Cut off the end of Jackson's message, which is about the parser's configuration.
    String what =
        fault.getOriginalMessage().split(": enable `| \\((start marker|for|not rec)", 2)[0];
    return Problem.invalid(field, "the body is not valid JSON" + place + ": " + what);
  }

  private static JsonParser open(InputStream body) throws IOException {
    var text = new PushbackReader(new InputStreamReader(body, UTF_8.newDecoder()));
    int first = text.read();
    if (first != -1 && first != 0xFEFF) {
      text.unread(first);
    }
    return JSON.createParser(text);
  }

  private static Object value(JsonParser parser, String field) throws IOException {
    try {
      return switch (parser.nextToken()) {
        case VALUE_STRING -> parser.getText();
        case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
        case VALUE_NULL -> Other.NULL;
        case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
        case START_OBJECT -> {
          if (!OBJECTS.containsKey(field)) {
            throw nested(field);
          }
          yield object(parser, field, requireNonNull(OBJECTS.get(field)));
        }
        case START_ARRAY ->
            OBJECT_LISTS.containsKey(field) ? objects(parser, field) : strings(parser, field);
        default -> throw nested(field);
      };
    } catch (NumberFormatException e) {
      throw Problem.invalid(field, field + " is out of range");
    }
  }

  private static List<String> strings(JsonParser parser, String field) throws IOException {
    if (!CommandInput.isList(field)) {
      throw nested(field);
    }
    var strings = new ArrayList<String>();
    while (parser.nextToken() == JsonToken.VALUE_STRING && strings.size() < MAX_RESOURCES) {
      strings.add(parser.getText());
    }
    if (!parser.hasToken(JsonToken.END_ARRAY)) {
      throw Input.notAList(field);
    }
    return strings;
  }

  private static List<Input> objects(JsonParser parser, String field) throws IOException {
    var objects = new ArrayList<Input>();
    while (parser.nextToken() == JsonToken.START_OBJECT && objects.size() < MAX_RESOURCES) {
      String path = field + "[" + objects.size() + "]";
      objects.add(object(parser, path, requireNonNull(OBJECT_LISTS.get(field))));
    }
    if (!parser.hasToken(JsonToken.END_ARRAY)) {
      throw Input.notObjects(field);
    }
    return objects;
  }

  private static Input object(JsonParser parser, String path, List<String> known)
      throws IOException {
    var object = new Input(known, false);
    try {
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        object.expect(name);
        object.put(name, value(parser, name));
      }
    } catch (Problem problem) {
      throw problem.within(path);
    }
    return object;
  }

  private static Problem nested(String field) {
    if (OBJECTS.containsKey(field)) {
      return Input.notAnObject(field);
    }
    if (OBJECT_LISTS.containsKey(field)) {
      return Input.notObjects(field);
    }
    if (CommandInput.isList(field)) {
      return Input.notAList(field);
    }
    String advice = field.equals("value") ? "; to store JSON, send it as a string" : "";
    return Problem.invalid(field, field + " must not be an object or array" + advice);
  }
}
