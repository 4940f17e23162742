package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.ResourceState;
import io.fencelog.avro.WriteKind;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * How the fields of an Avro record appear in JSON, for the server and the client alike. A field
 * keeps its name, and is left out if it is null. Bytes appear as text if they are UTF-8, and
 * otherwise in Base64, under the field's name plus {@value #BASE64}.
 */
public final class RecordJson {
  public static final String BASE64 = "Base64";

  private RecordJson() {}

  /** Adds a value to a JSON object. */
  public static void put(Map<String, Object> json, String name, @Nullable Object value) {
    if (value instanceof ByteBuffer bytes) {
      try {
        json.put(name, UTF_8.newDecoder().decode(bytes.duplicate()).toString());
      } catch (CharacterCodingException e) {
        json.put(name + BASE64, base64(bytes));
      }
    } else if (value != null) {
      json.put(name, value);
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
  private static Enum<?> constant(Schema type, String symbol) {
    return switch (type.getName()) {
      case "Cause" -> Cause.valueOf(symbol);
      case "Code" -> Code.valueOf(symbol);
      case "EventKind" -> EventKind.valueOf(symbol);
      case "OutcomeKind" -> OutcomeKind.valueOf(symbol);
      case "ResourceState" -> ResourceState.valueOf(symbol);
      case "WriteKind" -> WriteKind.valueOf(symbol);
      default -> throw new IllegalStateException(type.getName() + " has no JSON form");
    };
  }

  private static Object convert(Schema type, Object value) {
    return switch (type.getType()) {
      case STRING -> String.class.cast(value);
      case INT -> ((Long) value).intValue();
      case BYTES -> ByteBuffer.wrap(((String) value).getBytes(UTF_8));
      case ENUM -> {
        String symbol = type.hasEnumSymbol((String) value) ? (String) value : type.getEnumDefault();
        if (symbol == null) {
          throw new IllegalArgumentException("unknown symbol " + value);
        }
        yield constant(type, symbol);
      }
      default -> value;
    };
  }
}
