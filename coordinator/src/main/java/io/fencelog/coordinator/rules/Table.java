package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.schemas.Codec;
import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one type in a {@link Store}, under keys that start with the table's letter.
 *
 * @param <T> the type of a row
 */
public final class Table<T extends SpecificRecordBase> {
  private final Store store;
  private final char letter;
  private final Codec<T> codec;

  Table(Store store, char letter, Codec<T> codec) {
    this.store = store;
    this.letter = letter;
    this.codec = codec;
  }

  public @Nullable T get(String key) {
    byte[] row = store.get(bytes(key));
    return row == null ? null : codec.decode(row);
  }

  void put(String key, T row) {
    store.put(bytes(key), codec.encode(row));
  }

  void delete(String key) {
    store.delete(bytes(key));
  }

  /**
   * Visits in order the rows whose keys have a prefix, from key {@code from} on, while the visitor
   * returns true.
   */
  public void scan(String prefix, String from, BiPredicate<String, T> visitor) {
    byte[] first = bytes(prefix);
    byte[] start = bytes(from);
    byte[] end = Arrays.copyOf(first, first.length + 1);
    end[first.length] = (byte) 0xff; // Above any byte of UTF-8.
    if (Arrays.compareUnsigned(start, end) < 0) {
      store.scan(
          Arrays.compareUnsigned(start, first) > 0 ? start : first,
          end,
          (key, row) -> visitor.test(new String(key, 1, key.length - 1, UTF_8), codec.decode(row)));
    }
  }

  /** Visits every row in order. */
  public void forEach(BiConsumer<String, T> visitor) {
    scan(
        "",
        "",
        (key, row) -> {
          visitor.accept(key, row);
          return true;
        });
  }

  private byte[] bytes(String key) {
    return (letter + key).getBytes(UTF_8);
  }
}
