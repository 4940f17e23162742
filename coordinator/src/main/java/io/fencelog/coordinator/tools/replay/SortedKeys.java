package io.fencelog.coordinator.tools.replay;

import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;

/**
 * An ordered set of keys, as a skip list in an {@link Arena}. A node is its key's length and its
 * height, the address of the next node at each of its levels or 0, and then the key.
 */
final class SortedKeys {
  private static final int LEVELS = 16;

  private final Arena arena;
  private final long head;

  /** At each level, the last node before the key that was last sought. */
  private final long[] path = new long[LEVELS];

  private long changes;

  SortedKeys(Arena arena) {
    this.arena = arena;
    head = arena.allocate(linkOffset(LEVELS));
    arena.putBytes(head, new byte[linkOffset(LEVELS)]);
  }

  /** Adds a key that is absent. One node in four reaches each further level. */
  void add(byte[] key) {
    seek(key);
    int height =
        1 + Integer.numberOfTrailingZeros(ThreadLocalRandom.current().nextInt() | 1 << 31) / 2;
    long node = arena.allocate(linkOffset(height) + key.length);
    arena.putLong(node, (long) key.length << Integer.SIZE | height);
    arena.putBytes(node + linkOffset(height), key);
    for (int level = 0; level < height; level++) {
      arena.putLong(node + linkOffset(level), next(path[level], level));
      arena.putLong(path[level] + linkOffset(level), node);
    }
    changes++;
  }

  /** Removes a key that is present. */
  void remove(byte[] key) {
    long node = seek(key);
    int height = (int) arena.getLong(node);
    for (int level = 0; level < height; level++) {
      arena.putLong(path[level] + linkOffset(level), next(node, level));
    }
    arena.free(node, linkOffset(height) + key.length);
    changes++;
  }

  /**
   * Visits the keys with {@code from <= key < to}, and says whether the visitor wants more. The
   * visitor may change the set.
   */
  boolean visit(byte[] from, byte[] to, Predicate<byte[]> visitor) {
    for (long node = seek(from); node != 0 && isBelow(node, to); ) {
      byte[] key = key(node);
      long before = changes;
      if (!visitor.test(key)) {
        return false;
      }
      // After a change the node may have been freed, so look for the key's successor afresh.
      node = changes == before ? next(node, 0) : seek(Arrays.copyOf(key, key.length + 1));
    }
    return true;
  }

  /** The first node that is not below a key, or 0. */
  private long seek(byte[] key) {
    long node = head;
    for (int level = LEVELS - 1; level >= 0; level--) {
      while (next(node, level) != 0 && isBelow(next(node, level), key)) {
        node = next(node, level);
      }
      path[level] = node;
    }
    return next(node, 0);
  }

  private boolean isBelow(long node, byte[] key) {
    return Arrays.compareUnsigned(key(node), key) < 0;
  }

  private byte[] key(long node) {
    long header = arena.getLong(node);
    return arena.getBytes(node + linkOffset((int) header), (int) (header >>> Integer.SIZE));
  }

  private long next(long node, int level) {
    return arena.getLong(node + linkOffset(level));
  }

  private static int linkOffset(int level) {
    return (1 + level) * Long.BYTES;
  }
}
