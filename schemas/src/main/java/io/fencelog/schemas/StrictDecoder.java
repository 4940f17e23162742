package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.avro.io.Decoder;
import org.apache.avro.util.Utf8;
import org.jspecify.annotations.Nullable;

/**
 * Decodes Avro's binary encoding with fixed limits, and rejects invalid UTF-8. Avro's own decoder
 * has limits that depend on the heap and on system properties, so two coordinators could disagree
 * about one record. It also replaces invalid UTF-8, which would give two different names the same
 * lease.
 */
final class StrictDecoder extends Decoder {
  /** The most array and map items in one record. Changing it needs a new rule version. */
  private static final int MAX_ITEMS = 10_000;

  private final byte[] bytes;
  private int at;
  private long items;

  StrictDecoder(byte[] bytes, int start) {
    this.bytes = bytes;
    this.at = start;
  }

  void requireEnd() {
    if (at != bytes.length) {
      throw new MalformedException("the body goes on after its last field");
    }
  }

  /** Moves past {@code count} bytes and returns where they start. */
  private int take(long count) {
    if (count < 0 || count > bytes.length - at) {
      throw new MalformedException("the body is shorter than it declares");
    }
    int start = at;
    at += (int) count;
    return start;
  }

  @Override
  public long readLong() {
    long zigzag = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = bytes[take(1)];
      zigzag |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return (zigzag >>> 1) ^ -(zigzag & 1);
      }
    }
    throw new MalformedException("a number is longer than 64 bits");
  }

  @Override
  public int readInt() {
    return Math.toIntExact(readLong());
  }

  @Override
  public String readString() {
    int start = take(readLong());
    String text = new String(bytes, start, at - start, UTF_8);
    if (text.indexOf('\uFFFD') >= 0
        && !Arrays.equals(text.getBytes(UTF_8), Arrays.copyOfRange(bytes, start, at))) {
      throw new MalformedException("a string is not valid UTF-8");
    }
    return text;
  }

  @Override
  public Utf8 readString(@Nullable Utf8 old) {
    return new Utf8(readString());
  }

  @Override
  public ByteBuffer readBytes(@Nullable ByteBuffer old) {
    int start = take(readLong());
    return ByteBuffer.wrap(Arrays.copyOfRange(bytes, start, at));
  }

  @Override
  public long arrayNext() {
    long count = readLong();
    if (count < 0) {
      count = -count;
      readLong(); // The block's size in bytes, of use only for skipping.
    }
    if (count < 0 || count > MAX_ITEMS - items) {
      throw new MalformedException("the body declares more than " + MAX_ITEMS + " items");
    }
    items += count;
    return count;
  }

  @Override
  public long readArrayStart() {
    return arrayNext();
  }

  @Override
  public long skipArray() {
    return arrayNext();
  }

  @Override
  public long readMapStart() {
    return arrayNext();
  }

  @Override
  public long mapNext() {
    return arrayNext();
  }

  @Override
  public long skipMap() {
    return arrayNext();
  }

  @Override
  public int readIndex() {
    return readInt();
  }

  @Override
  public int readEnum() {
    return readInt();
  }

  @Override
  public void readNull() {}

  @Override
  public boolean readBoolean() {
    return bytes[take(1)] == 1;
  }

  @Override
  public float readFloat() {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getFloat(take(Float.BYTES));
  }

  @Override
  public double readDouble() {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getDouble(take(Double.BYTES));
  }

  @Override
  public void readFixed(byte[] into, int start, int length) {
    System.arraycopy(bytes, take(length), into, start, length);
  }

  @Override
  public void skipFixed(int length) {
    take(length);
  }

  @Override
  public void skipBytes() {
    take(readLong());
  }

  @Override
  public void skipString() {
    skipBytes();
  }
}
