package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Where the checks keep what they must remember, which may be more than fits in memory. */
public final class Notes {
  private final Function<byte[], byte @Nullable []> get;
  private final BiConsumer<byte[], byte[]> put;

  public Notes(Function<byte[], byte @Nullable []> get, BiConsumer<byte[], byte[]> put) {
    this.get = get;
    this.put = put;
  }

  @Nullable ByteBuffer get(String key) {
    byte[] note = get.apply(key.getBytes(UTF_8));
    return note == null ? null : ByteBuffer.wrap(note);
  }

  void put(String key, byte[] note) {
    put.accept(key.getBytes(UTF_8), note);
  }

  long number(String key, long otherwise) {
    ByteBuffer note = get(key);
    return note == null ? otherwise : note.getLong();
  }

  void putNumbers(String key, long... numbers) {
    var note = ByteBuffer.allocate(numbers.length * Long.BYTES);
    for (long number : numbers) {
      note.putLong(number);
    }
    put(key, note.array());
  }
}
