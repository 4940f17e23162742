package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.avro.io.BinaryData;
import org.apache.avro.io.BinaryEncoder;

/**
 * Avro's binary encoding, straight into an array. Avro's own encoders write through a stream, which
 * takes most of the time for records as small as these.
 */
final class ArrayEncoder extends BinaryEncoder {
  private static final int LONGEST_NUMBER = 10;

  private byte[] bytes = new byte[256];
  private int length;

  byte[] toByteArray() {
    return Arrays.copyOf(bytes, length);
  }

  private void makeRoom(int more) {
    if (more > bytes.length - length) {
      bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, Math.addExact(length, more) + 64));
    }
  }

  @Override
  public void writeLong(long value) {
    makeRoom(LONGEST_NUMBER);
    length += BinaryData.encodeLong(value, bytes, length);
  }

  @Override
  public void writeInt(int value) {
    makeRoom(LONGEST_NUMBER);
    length += BinaryData.encodeInt(value, bytes, length);
  }

  @Override
  public void writeBoolean(boolean value) {
    makeRoom(1);
    length += BinaryData.encodeBoolean(value, bytes, length);
  }

  @Override
  public void writeFloat(float value) {
    makeRoom(Float.BYTES);
    length += BinaryData.encodeFloat(value, bytes, length);
  }

  @Override
  public void writeDouble(double value) {
    makeRoom(Double.BYTES);
    length += BinaryData.encodeDouble(value, bytes, length);
  }

  @Override
  public void writeString(String text) {
    byte[] utf8 = text.getBytes(UTF_8);
    writeInt(utf8.length);
    writeFixed(utf8, 0, utf8.length);
  }

  @Override
  public void writeFixed(byte[] from, int start, int count) {
    makeRoom(count);
    System.arraycopy(from, start, bytes, length, count);
    length += count;
  }

  @Override
  public void writeFixed(ByteBuffer from) {
    makeRoom(from.remaining());
    from.get(from.position(), bytes, length, from.remaining());
    length += from.remaining();
  }

  @Override
  protected void writeZero() {
    writeInt(0);
  }

  @Override
  public int bytesBuffered() {
    return 0;
  }

  @Override
  public void flush() {}
}
