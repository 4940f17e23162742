package io.fencelog.schemas;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.io.Encoder;
import org.apache.avro.specific.SpecificRecordBase;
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

  /** The parts that this layout lacks, or holds only some values of. */
  private final int[] partsToCheck;

  PlainWriter(Schema layout, Schema generated) {
    type = layout.getType();
    List<Schema> own = PlainReader.partsOf(layout);
    List<Schema> all = PlainReader.partsOf(generated);
    parts = new PlainWriter[own.size()];
    Arrays.setAll(parts, i -> new PlainWriter(own.get(i), all.get(i)));
    symbols = type == Schema.Type.ENUM ? layout.getEnumSymbols().size() : 0;
    partsToCheck =
        IntStream.range(0, all.size())
            .filter(i -> i >= parts.length || parts[i].isNarrowerThan(all.get(i)))
            .toArray();
  }

  /** Whether the generated class has a field or symbol, at any depth, that this layout lacks. */
  private boolean isNarrowerThan(Schema generated) {
    return type == Schema.Type.ENUM
        ? symbols < generated.getEnumSymbols().size()
        : partsToCheck.length > 0;
  }

  /** Whether the value uses no field or symbol that this layout lacks. */
  boolean canWrite(@Nullable Object value) {
    if (value == null) {
      return true;
    }
    return switch (type) {
      case UNION -> parts[1].canWrite(value);
      case ENUM -> ((Enum<?>) value).ordinal() < symbols;
      case ARRAY -> canWriteItems((List<?>) value);
      case RECORD -> canWriteFields((SpecificRecordBase) value);
      default -> true;
    };
  }

  private boolean canWriteItems(List<?> items) {
    for (Object item : items) {
      if (!parts[0].canWrite(item)) {
        return false;
      }
    }
    return true;
  }

  private boolean canWriteFields(SpecificRecordBase record) {
    for (int i : partsToCheck) {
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
      case RECORD -> writeFields((SpecificRecordBase) value, out);
      default -> throw new AssertionError(type);
    }
  }

  private void writeFields(SpecificRecordBase record, Encoder out) throws IOException {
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
