package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.ResourceState;
import io.fencelog.avro.Submission;
import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.avro.WriteKind;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * How the fields of an Avro record appear in JSON, for the server and the client alike. A field
 * keeps its name, and is left out if it is null. Bytes appear as text if they are UTF-8, and
 * otherwise in Base64, under the field's name plus {@value #BASE64}. A task's state and a commit's
 * ending are in lower case.
 */
public final class RecordJson {
  public static final String BASE64 = "Base64";

  private RecordJson() {}

  /** Adds a value to a JSON object. */
  public static void put(Map<String, Object> json, String name, @Nullable Object value) {
    put(json, name, value, false);
  }

  /** As {@link #put}, but with all bytes in Base64. */
  static void putInBase64(Map<String, Object> json, String name, @Nullable Object value) {
    put(json, name, value, true);
  }

  private static void put(
      Map<String, Object> json, String name, @Nullable Object value, boolean inBase64) {
    if (value instanceof ByteBuffer bytes) {
      String text = inBase64 ? null : text(bytes);
      json.put(text == null ? name + BASE64 : name, text == null ? base64(bytes) : text);
    } else if (value != null) {
      json.put(name, toJson(value, inBase64));
    }
  }

  private static Object toJson(Object value, boolean inBase64) {
    if (value instanceof SpecificRecordBase record) {
      var object = new LinkedHashMap<String, Object>();
      for (Schema.Field field : record.getSchema().getFields()) {
        put(object, field.name(), record.get(field.pos()), inBase64);
      }
      return object;
    } else if (value instanceof List<?> list) {
      return list.stream().map(item -> toJson(item, inBase64)).toList();
    }
    return value instanceof TaskState || value instanceof Ending
        ? value.toString().toLowerCase(Locale.ROOT)
        : value;
  }

  private static @Nullable String text(ByteBuffer bytes) {
    try {
      return UTF_8.newDecoder().decode(bytes.duplicate()).toString();
    } catch (CharacterCodingException e) {
      return null;
    }
  }

  /**
   * Sets each field of a record that the JSON has. A newer server's extra fields are ignored, and
   * its new symbols are read as the enum's default.
   *
   * @throws IllegalArgumentException if a field has the wrong type
   */
  public static <T extends SpecificRecordBase> T read(Map<String, Object> json, T record) {
    for (Schema.Field field : record.getSchema().getFields()) {
      Schema type = type(field);
      Object value = json.get(field.name());
      try {
        if (value != null) {
          record.put(field.pos(), convert(type, value));
        } else if (json.get(field.name() + BASE64) instanceof String base64) {
          record.put(field.pos(), ByteBuffer.wrap(Base64.getDecoder().decode(base64)));
        }
      } catch (ClassCastException | IllegalArgumentException e) {
        throw new IllegalArgumentException(field.name() + " has the wrong type", e);
      }
    }
    return record;
  }

  /** A field's type, without the null that makes it optional. */
  public static Schema type(Schema.Field field) {
    return field.schema().isUnion() ? field.schema().getTypes().get(1) : field.schema();
  }

  static String base64(ByteBuffer bytes) {
    return UTF_8.decode(Base64.getEncoder().encode(bytes.duplicate())).toString();
  }

  /** Avro loads no class by a schema's name unless the whole JVM is set to trust it. */
  public static Enum<?> constant(Schema type, String symbol) {
    return switch (type.getName()) {
      case "Cause" -> Cause.valueOf(symbol);
      case "Code" -> Code.valueOf(symbol);
      case "Ending" -> Ending.valueOf(symbol);
      case "TaskState" -> TaskState.valueOf(symbol);
      case "EventKind" -> EventKind.valueOf(symbol);
      case "OutcomeKind" -> OutcomeKind.valueOf(symbol);
      case "ResourceState" -> ResourceState.valueOf(symbol);
      case "WriteKind" -> WriteKind.valueOf(symbol);
      default -> throw new IllegalStateException(type.getName() + " has no JSON form");
    };
  }

  /** An empty record of a type that is nested in a command or an outcome. */
  public static SpecificRecordBase newRecord(Schema type) {
    return switch (type.getName()) {
      case "EntryChange" -> new EntryChange();
      case "EntryInfo" -> new EntryInfo();
      case "LeaseInfo" -> new LeaseInfo();
      case "NewTask" -> new NewTask();
      case "Submission" -> new Submission();
      case "TaskCounts" -> new TaskCounts();
      case "TaskInfo" -> new TaskInfo();
      default -> throw new IllegalStateException(type.getName() + " has no JSON form");
    };
  }

  @SuppressWarnings("unchecked") // The keys of a JSON object are strings.
  private static Object convert(Schema type, Object value) {
    return switch (type.getType()) {
      case RECORD -> read((Map<String, Object>) value, newRecord(type));
      case ARRAY ->
          ((List<?>) value).stream().map(item -> convert(type.getElementType(), item)).toList();
      case STRING -> String.class.cast(value);
      case INT -> ((Long) value).intValue();
      case BYTES -> ByteBuffer.wrap(((String) value).getBytes(UTF_8));
      case ENUM -> {
        String given = ((String) value).toUpperCase(Locale.ROOT);
        String symbol = type.hasEnumSymbol(given) ? given : type.getEnumDefault();
        if (symbol == null) {
          throw new IllegalArgumentException("unknown symbol " + value);
        }
        yield constant(type, symbol);
      }
      default -> value;
    };
  }
}
