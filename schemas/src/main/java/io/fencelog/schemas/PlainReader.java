package io.fencelog.schemas;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData.InstanceSupplier;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a value that was written with the generated class's schema or an earlier rule version's,
 * as nearly all values are. Those differ only at their ends, so no schema resolution is needed, and
 * it skips a null field with one comparison, where Avro's readers make five calls. That matters
 * because most fields of a command or an outcome are null.
 */
final class PlainReader {
  private final Schema schema;
  private final Schema.Type type;

  /** A record's fields, a union's branches, or an array's items. */
  private final PlainReader[] parts;

  private final Object[] symbols;
  private final InstanceSupplier records;

  /** The schema must not be recursive. */
  PlainReader(Schema schema, SpecificData classes) {
    this.schema = schema;
    type = schema.getType();
    parts =
        partsOf(schema).stream()
            .map(part -> new PlainReader(part, classes))
            .toArray(PlainReader[]::new);
    // A symbol that the writer's schema lacks must be malformed, even if the generated enum has it.
    symbols =
        type == Schema.Type.ENUM
            ? Arrays.copyOf(
                classes.getClass(schema).getEnumConstants(), schema.getEnumSymbols().size())
            : new Object[0];
    records = type == Schema.Type.RECORD ? classes.getNewRecordSupplier(schema) : (old, of) -> old;
  }

  static List<Schema> partsOf(Schema schema) {
    return switch (schema.getType()) {
      case RECORD -> schema.getFields().stream().map(Schema.Field::schema).toList();
      case UNION -> schema.getTypes();
      case ARRAY -> List.of(schema.getElementType());
      case NULL, BOOLEAN, INT, LONG, STRING, BYTES, ENUM -> List.of();
      default -> throw new IllegalArgumentException("no schema of ours has a " + schema.getType());
    };
  }

  SpecificRecordBase readRecord(StrictDecoder in) {
    var record = (SpecificRecordBase) records.newInstance(null, schema);
    for (int field = 0; field < parts.length; field++) {
      PlainReader part = parts[field].branch(in);
      if (part.type != Schema.Type.NULL) {
        record.put(field, part.read(in));
      }
    }
    return record;
  }

  private PlainReader branch(StrictDecoder in) {
    return type == Schema.Type.UNION ? parts[in.readIndex()] : this;
  }

  private @Nullable Object read(StrictDecoder in) {
    return switch (type) {
      case STRING -> in.readString();
      case LONG -> Long.valueOf(in.readLong());
      case INT -> Integer.valueOf(in.readInt());
      case BOOLEAN -> Boolean.valueOf(in.readBoolean());
      case BYTES -> in.readBytes(null);
      case ENUM -> symbols[in.readEnum()];
      case RECORD -> readRecord(in);
      case ARRAY -> readArray(in);
      default -> null;
    };
  }

  private List<@Nullable Object> readArray(StrictDecoder in) {
    List<@Nullable Object> items = new ArrayList<>();
    for (long block = in.readArrayStart(); block > 0; block = in.arrayNext()) {
      for (long i = 0; i < block; i++) {
        items.add(parts[0].branch(in).read(in));
      }
    }
    return items;
  }
}
