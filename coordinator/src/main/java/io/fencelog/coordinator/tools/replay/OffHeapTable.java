package io.fencelog.coordinator.tools.replay;

import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A hash table in an {@link Arena}, with linear probing, and never more than half full.
 *
 * <p>A slot is 0 if it is empty. Otherwise its high bits are the key's hash, and its low bits are
 * the row's address. A row is the lengths of its key and value, and then their bytes.
 */
final class OffHeapTable {
  private static final int HASH_BITS = 28;
  private static final int ADDRESS_BITS = Long.SIZE - HASH_BITS;
  private static final int HEADER_BYTES = Long.BYTES;
  private static final long FEWEST_SLOTS = 4_096;
  private static final long MULTIPLIER = 0x9e3779b97f4a7c15L;

  /** Clients choose the keys, and must not be able to make them collide. */
  private final long seed = ThreadLocalRandom.current().nextLong();

  private final Arena arena;
  private OffHeapLongs slots;
  private long capacity = FEWEST_SLOTS;
  private long count;

  OffHeapTable(Arena arena) {
    this.arena = arena;
    slots = new OffHeapLongs(arena, capacity);
  }

  long count() {
    return count;
  }

  byte @Nullable [] get(byte[] key) {
    long slot = slots.get(find(key, hash(key)));
    if (slot == 0) {
      return null;
    }
    long row = row(slot);
    return arena.getBytes(row + HEADER_BYTES + key.length, valueLength(row));
  }

  /** Says whether the key is new. */
  boolean put(byte[] key, byte[] value) {
    long hash = hash(key);
    long index = find(key, hash);
    long old = row(slots.get(index));
    int bytes = HEADER_BYTES + key.length + value.length;
    long row = old;
    if (old == 0 || Arena.blockSize(rowBytes(old)) != Arena.blockSize(bytes)) {
      row = arena.allocate(bytes);
      arena.putBytes(row + HEADER_BYTES, key);
      slots.set(index, (hash << ADDRESS_BITS) | (row / Arena.ALIGNMENT));
      if (old != 0) {
        arena.free(old, rowBytes(old));
      }
    }
    arena.putLong(row, ((long) key.length << Integer.SIZE) | value.length);
    arena.putBytes(row + HEADER_BYTES + key.length, value);
    if (old == 0 && ++count > capacity / 2) {
      resize(capacity * 2);
    }
    return old == 0;
  }

  /** Says whether the key was there. */
  boolean delete(byte[] key) {
    long hole = find(key, hash(key));
    long row = row(slots.get(hole));
    if (row == 0) {
      return false;
    }
    arena.free(row, rowBytes(row));
    // Backward-shift deletion: a search stops at an empty slot, so each later row whose probe
    // sequence crosses the hole moves back into it.
    for (long index = next(hole); slots.get(index) != 0; index = next(index)) {
      long slot = slots.get(index);
      if (distance(home(slot >>> ADDRESS_BITS), index) >= distance(hole, index)) {
        slots.set(hole, slot);
        hole = index;
      }
    }
    slots.set(hole, 0);
    if (--count < capacity / 16 && capacity > FEWEST_SLOTS) {
      resize(capacity / 2);
    }
    return true;
  }

  /** In no order. The visitor must not change the table. */
  void forEachKey(Consumer<byte[]> visitor) {
    for (long index = 0; index < capacity; index++) {
      long slot = slots.get(index);
      if (slot != 0) {
        visitor.accept(key(row(slot)));
      }
    }
  }

  /** The index of the key's slot, or of the empty one where it would go. */
  private long find(byte[] key, long hash) {
    for (long index = home(hash); ; index = next(index)) {
      long slot = slots.get(index);
      if (slot == 0 || (slot >>> ADDRESS_BITS == hash && Arrays.equals(key(row(slot)), key))) {
        return index;
      }
    }
  }

  private void resize(long wanted) {
    OffHeapLongs old = slots;
    long oldCapacity = capacity;
    slots = new OffHeapLongs(arena, wanted);
    capacity = wanted;
    for (long from = 0; from < oldCapacity; from++) {
      long slot = old.get(from);
      if (slot != 0) {
        long to = home(slot >>> ADDRESS_BITS);
        while (slots.get(to) != 0) {
          to = next(to);
        }
        slots.set(to, slot);
      }
    }
    old.free();
  }

  private long hash(byte[] key) {
    long hash = seed;
    for (byte each : key) {
      hash = Long.rotateLeft((hash ^ each) * MULTIPLIER, 29);
    }
    return (hash * MULTIPLIER) >>> ADDRESS_BITS;
  }

  private long home(long hash) {
    return (hash * capacity) >>> HASH_BITS;
  }

  private long next(long index) {
    return (index + 1) & (capacity - 1);
  }

  private long distance(long from, long to) {
    return (to - from) & (capacity - 1);
  }

  private static long row(long slot) {
    return (slot & ((1L << ADDRESS_BITS) - 1)) * Arena.ALIGNMENT;
  }

  private byte[] key(long row) {
    return arena.getBytes(row + HEADER_BYTES, keyLength(row));
  }

  private int keyLength(long row) {
    return (int) (arena.getLong(row) >>> Integer.SIZE);
  }

  private int valueLength(long row) {
    return (int) arena.getLong(row);
  }

  private int rowBytes(long row) {
    return HEADER_BYTES + keyLength(row) + valueLength(row);
  }
}
