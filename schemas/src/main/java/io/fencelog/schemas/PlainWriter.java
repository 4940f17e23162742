package io.fencelog.schemas;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.io.Encoder;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a generated record in the layout of an earlier rule version. New fields and symbols go at
 * the end, so that layout is the record's first fields and each enum's first symbols.
 */
@SuppressWarnings("EnumOrdinal") // Avro encodes a symbol as its index.
final class PlainWriter {
  private final Schema.Type type;

  /** A record's fields, an array's items, or the branches of a union, of which null is first. */
  private final PlainWriter[] parts;

  private final int symbols;

  PlainWriter(Schema schema) {
    type = schema.getType();
    parts = PlainReader.partsOf(schema).stream().map(PlainWriter::new).toArray(PlainWriter[]::new);
    symbols = type == Schema.Type.ENUM ? schema.getEnumSymbols().size() : 0;
  }

  /** Whether the value uses no field or symbol that this layout lacks. */
  boolean canWrite(@Nullable Object value) {
    if (value == null) {
      return true;
    }
    return switch (type) {
      case UNION -> parts[1].canWrite(value);
      case ENUM -> ((Enum<?>) value).ordinal() < symbols;
      case ARRAY -> ((List<?>) value).stream().allMatch(parts[0]::canWrite);
      case RECORD -> canWriteFields((IndexedRecord) value);
      default -> true;
    };
  }

  private boolean canWriteFields(IndexedRecord record) {
    for (int i = record.getSchema().getFields().size() - 1; i >= 0; i--) {
      Object field = record.get(i);
      if (field != null && (i >= parts.length || !parts[i].canWrite(field))) {
        return false;
      }
    }
    return true;
  }

  /** Writes a value for which {@link #canWrite} holds. */
  void write(Object value, Encoder out) throws IOException {
    switch (type) {
      case STRING -> out.writeString((String) value);
      case LONG -> out.writeLong((Long) value);
      case INT -> out.writeInt((Integer) value);
      case BOOLEAN -> out.writeBoolean((Boolean) value);
      case BYTES -> out.writeBytes((ByteBuffer) value);
      case ENUM -> out.writeEnum(((Enum<?>) value).ordinal());
      case ARRAY -> writeItems((List<?>) value, out);
      case RECORD -> writeFields((IndexedRecord) value, out);
      default -> throw new AssertionError(type);
    }
  }

  private void writeFields(IndexedRecord record, Encoder out) throws IOException {
    for (int i = 0; i < parts.length; i++) {
      Object field = record.get(i);
      if (parts[i].type != Schema.Type.UNION) {
        parts[i].write(field, out);
      } else if (field == null) {
        out.writeIndex(0);
      } else {
        out.writeIndex(1);
        parts[i].parts[1].write(field, out);
      }
    }
  }

  private void writeItems(List<?> items, Encoder out) throws IOException {
    out.writeArrayStart();
    out.setItemCount(items.size());
    for (Object item : items) {
      parts[0].write(item, out);
    }
    out.writeArrayEnd();
  }
}
