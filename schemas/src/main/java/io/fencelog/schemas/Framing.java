package io.fencelog.schemas;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Confluent's framing of a record value: a zero byte, a four-byte schema id, the Avro body. */
public final class Framing {
  static final int PREFIX_BYTES = 5;

  private Framing() {}

  /**
   * The id of the schema that a value was written with.
   *
   * @throws MalformedException if the value is not framed
   */
  public static int schemaId(byte @Nullable [] value) {
    if (value == null || value.length == 0) {
      throw new MalformedException("the record has no value");
    }
    if (value.length < PREFIX_BYTES || value[0] != 0) {
      throw new MalformedException("the value does not start with a zero byte and a schema id");
    }
    return ByteBuffer.wrap(value).getInt(1);
  }

  static byte[] prefix(int schemaId) {
    return ByteBuffer.allocate(PREFIX_BYTES).putInt(1, schemaId).array();
  }
}
