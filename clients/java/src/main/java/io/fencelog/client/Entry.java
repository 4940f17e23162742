package io.fencelog.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Outcome;
import java.nio.ByteBuffer;

/** A value with its version, as stored under a resource and a key. Immutable. */
public final class Entry {
  private final byte[] value;
  private final long version;
  private final long token;

  Entry(Outcome found) {
    value = valueOf(found);
    version = found.getVersion();
    token = found.getToken();
  }

  /** A copy of the value in an outcome. */
  static byte[] valueOf(Outcome outcome) {
    ByteBuffer buffer = outcome.getValue();
    byte[] value = new byte[buffer.remaining()];
    buffer.get(buffer.position(), value);
    return value;
  }

  /** A copy of the value. */
  public byte[] value() {
    return value.clone();
  }

  /** The value, read as UTF-8. */
  public String text() {
    return new String(value, UTF_8);
  }

  /** Counts the entry's writes and deletes, from 1. Give it to {@link Change#expectedVersion}. */
  public long version() {
    return version;
  }

  /** The token of the lease under which this version was written. */
  public long token() {
    return token;
  }

  @Override
  public String toString() {
    return "Entry[version " + version + ", " + value.length + " bytes]";
  }
}
