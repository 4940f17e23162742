package io.fencelog.coordinator.tools.replay;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.rules.Store;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A temporary store for one replay. The state may be far larger than the heap, which rules out
 * Java's maps. A replay does mostly point look-ups and needs no durability, so the rows are kept in
 * hash tables in an {@link Arena}. On RocksDB, even behind a write-back cache, an audit took over
 * twice as long. There is one table for each first byte of a key, and no key may be empty.
 *
 * <p>A table's keys are sorted when it is first scanned, and kept in order from then on. So a scan
 * costs a search and the rows that it visits, and a table that is never scanned pays nothing for
 * order.
 */
public final class ScratchStore implements Store, AutoCloseable {
  private final Arena arena = new Arena();
  private final @Nullable Table[] tables = new Table[256];

  private final class Table {
    final OffHeapTable rows = new OffHeapTable(arena);
    @Nullable SortedKeys sorted;

    void put(byte[] key, byte[] value) {
      if (rows.put(key, value) && sorted != null) {
        sorted.add(key);
      }
    }

    void delete(byte[] key) {
      if (rows.delete(key) && sorted != null) {
        sorted.remove(key);
      }
    }

    boolean scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
      if (sorted == null && rows.count() > 0) {
        sorted = new SortedKeys(arena);
        rows.forEachKey(sorted::add);
      }
      return sorted == null
          || sorted.visit(from, to, key -> visitor.test(key, requireNonNull(rows.get(key))));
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
    table(key).delete(key);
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
