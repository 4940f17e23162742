package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.MAX_NAME_BYTES;
import static io.fencelog.schemas.Protocol.REPLY_KEY_HEADER;
import static io.fencelog.schemas.Protocol.REPLY_PARTITION_HEADER;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Code;
import io.fencelog.state.Address;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the request id and the reply address from a record's key and headers. They are kept outside
 * the value so that a record whose value cannot be decoded still gets a reply.
 */
final class Envelope {
  private static final Pattern NUMBER = Pattern.compile("[0-9]{1,10}");

  private Envelope() {}

  /** The request id, or null for a record that wants no reply. */
  static @Nullable String requestId(LogRecord record) throws RequestRefusedException {
    byte[] key = record.key();
    if (key == null) {
      return null;
    }
    String id = new String(key, UTF_8);
    if (id.isEmpty() || !Validation.isName(id) || !Arrays.equals(id.getBytes(UTF_8), key)) {
      throw new RequestRefusedException(Code.MALFORMED, "the record's key " + Validation.NAME_RULE);
    }
    return id;
  }

  /** The best guess at the reply address, so that even an invalid address can be reported. */
  static @Nullable Address address(LogRecord record) {
    byte[] key = record.headers().get(REPLY_KEY_HEADER);
    if (key == null || key.length > MAX_NAME_BYTES) {
      key = record.key();
    }
    return key == null || key.length > MAX_NAME_BYTES
        ? null
        : new Address(Math.max(0, partition(record)), ByteBuffer.wrap(key));
  }

  static void requireValidAddress(LogRecord record) throws RequestRefusedException {
    if (partition(record) < 0) {
      throw new RequestRefusedException(
          Code.MALFORMED, REPLY_PARTITION_HEADER + " must be a decimal number");
    }
    byte[] key = record.headers().get(REPLY_KEY_HEADER);
    if (key != null && key.length > MAX_NAME_BYTES) {
      throw new RequestRefusedException(
          Code.MALFORMED, REPLY_KEY_HEADER + " must be at most " + MAX_NAME_BYTES + " bytes");
    }
  }

  private static int partition(LogRecord record) {
    byte[] header = record.headers().get(REPLY_PARTITION_HEADER);
    return header == null ? 0 : number(new String(header, UTF_8));
  }

  /** The non-negative int that the text spells in ASCII digits, or -1. */
  static int number(String text) {
    long value = NUMBER.matcher(text).matches() ? Long.parseLong(text) : -1;
    return value > Integer.MAX_VALUE ? -1 : (int) value;
  }
}
