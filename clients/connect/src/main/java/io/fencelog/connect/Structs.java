package io.fencelog.connect;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toUnmodifiableMap;

import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.avro.generic.IndexedRecord;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * Turns Fencelog's records into Connect's structs, field for field. An enum becomes a string, and a
 * union with null an optional field.
 */
final class Structs {
  private static final Map<String, Schema> SCHEMAS =
      WireSchema.ALL.stream()
          .map(WireSchema::schema)
          .collect(toUnmodifiableMap(avro -> avro.getFullName(), avro -> builder(avro).build()));

  private Structs() {}

  static SchemaAndValue of(IndexedRecord record) {
    Schema schema = schemaOf(record.getSchema());
    return new SchemaAndValue(schema, convert(schema, record));
  }

  static Schema schemaOf(org.apache.avro.Schema record) {
    return requireNonNull(SCHEMAS.get(record.getFullName()));
  }

  private static SchemaBuilder builder(org.apache.avro.Schema avro) {
    return switch (avro.getType()) {
      case BOOLEAN -> SchemaBuilder.bool();
      case INT -> SchemaBuilder.int32();
      case LONG -> SchemaBuilder.int64();
      case STRING, ENUM -> SchemaBuilder.string();
      case BYTES -> SchemaBuilder.bytes();
      case ARRAY -> SchemaBuilder.array(builder(avro.getElementType()).build());
      case UNION -> builder(avro.getTypes().get(1)).optional(); // Each is null and one other type.
      case RECORD -> {
        SchemaBuilder struct = SchemaBuilder.struct().name(avro.getFullName());
        avro.getFields()
            .forEach(field -> struct.field(field.name(), builder(field.schema()).build()));
        yield struct;
      }
      default -> throw new IllegalArgumentException("no Fencelog record has a field of " + avro);
    };
  }

  private static @Nullable Object convert(Schema schema, @Nullable Object value) {
    if (value == null) {
      return null;
    }
    return switch (schema.type()) {
      case STRING -> value.toString();
      case BYTES -> {
        var bytes = new byte[((ByteBuffer) value).remaining()];
        ((ByteBuffer) value).duplicate().get(bytes);
        yield bytes;
      }
      case ARRAY ->
          ((List<?>) value).stream().map(item -> convert(schema.valueSchema(), item)).toList();
      case STRUCT -> {
        var struct = new Struct(schema);
        for (Field field : schema.fields()) {
          struct.put(field, convert(field.schema(), ((IndexedRecord) value).get(field.index())));
        }
        yield struct;
      }
      default -> value;
    };
  }
}
