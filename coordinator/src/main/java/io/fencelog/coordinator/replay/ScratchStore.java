package io.fencelog.coordinator.replay;

import io.fencelog.coordinator.rules.Store;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A temporary store for one replay. The state may be far larger than the heap, which rules out
 * Java's maps. A replay does mostly point look-ups and needs no durability, so the rows are kept in
 * hash tables in an {@link Arena}, which cost far less than calls into RocksDB. There is one table
 * for each first byte of a key, and no key may be empty.
 *
 * <p>The price is that a scan passes over its whole table and sorts the keys in its range. The
 * sorted keys are cached until the range gains a key, so resuming a scan costs only a binary
 * search.
 */
public final class ScratchStore implements Store, AutoCloseable {
  private final Arena arena = new Arena();
  private final @Nullable Table[] tables = new Table[256];

  private final class Table {
    final Rows rows = new Rows(arena);
    @Nullable SortedKeys sorted;
    long insertions;

    void put(byte[] key, byte[] value) {
      if (rows.put(key, value)) {
        insertions++;
        if (sorted != null && sorted.covers(key)) {
          keep(null);
        }
      }
    }

    boolean scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
      if (sorted != null && !sorted.covers(from, to)) {
        keep(null);
      }
      SortedKeys keys = sorted == null ? new SortedKeys(arena, rows, from, to) : sorted;
      // Take the keys out of the cache during the scan, since the visitor may use the store.
      sorted = null;
      long before = insertions;
      boolean more =
          keys.visit(
              from,
              to,
              key -> {
                byte[] row = rows.get(key);
                return row == null || visitor.test(key, row);
              });
      if (insertions == before) {
        keep(keys);
      } else {
        keys.free();
      }
      return more;
    }

    private void keep(@Nullable SortedKeys keys) {
      if (sorted != null) {
        sorted.free();
      }
      sorted = keys;
    }
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    return table(key).rows.get(key);
  }

  @Override
  public void put(byte[] key, byte[] value) {
    table(key).put(key, value);
  }

  @Override
  public void delete(byte[] key) {
    table(key).rows.delete(key);
  }

  @Override
  public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
    for (int first = first(from); first <= first(to); first++) {
      Table table = tables[first];
      if (table != null && !table.scan(from, to, visitor)) {
        return;
      }
    }
  }

  private Table table(byte[] key) {
    Table table = tables[first(key)];
    if (table == null) {
      table = new Table();
      tables[first(key)] = table;
    }
    return table;
  }

  private static int first(byte[] key) {
    return Byte.toUnsignedInt(key[0]);
  }

  @Override
  public void close() {
    arena.close();
  }
}
