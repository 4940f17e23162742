package io.fencelog.coordinator.replay;

import java.util.Arrays;
import java.util.function.Predicate;

/** A copy of the keys that some {@link Rows} had in a range, in order, in an {@link Arena}. */
final class SortedKeys {
  private final Arena arena;
  private final byte[] from;
  private final byte[] to;

  /** The address of each key's length, which its bytes follow. */
  private Longs addresses;

  private long count;

  SortedKeys(Arena arena, Rows rows, byte[] from, byte[] to) {
    this.arena = arena;
    this.from = from.clone();
    this.to = to.clone();
    addresses = new Longs(arena, rows.count());
    rows.forEachKey(this::offer);
    for (long run = 1; run < count; run *= 2) {
      mergeRuns(run);
    }
  }

  private void offer(byte[] key) {
    if (covers(key)) {
      long address = arena.allocate(Long.BYTES + key.length);
      arena.putLong(address, key.length);
      arena.putBytes(address + Long.BYTES, key);
      addresses.set(count++, address);
    }
  }

  /** Merges each pair of sorted runs into one. */
  private void mergeRuns(long run) {
    var merged = new Longs(arena, count);
    for (long start = 0; start < count; start += 2 * run) {
      long middle = Math.min(start + run, count);
      long end = Math.min(middle + run, count);
      long left = start;
      long right = middle;
      for (long out = start; out < end; out++) {
        boolean takeLeft = right == end || (left < middle && below(key(left), key(right)));
        merged.set(out, addresses.get(takeLeft ? left++ : right++));
      }
    }
    addresses.free();
    addresses = merged;
  }

  boolean covers(byte[] key) {
    return !below(key, from) && below(key, to);
  }

  boolean covers(byte[] start, byte[] end) {
    return !below(start, from) && !below(to, end);
  }

  /** Visits the keys with {@code start <= key < end}, and says whether the visitor wants more. */
  boolean visit(byte[] start, byte[] end, Predicate<byte[]> visitor) {
    long low = 0;
    for (long high = count; low < high; ) {
      long middle = (low + high) >>> 1;
      if (below(key(middle), start)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    for (long index = low; index < count && below(key(index), end); index++) {
      if (!visitor.test(key(index))) {
        return false;
      }
    }
    return true;
  }

  private byte[] key(long index) {
    long address = addresses.get(index);
    return arena.getBytes(address + Long.BYTES, (int) arena.getLong(address));
  }

  private static boolean below(byte[] first, byte[] second) {
    return Arrays.compareUnsigned(first, second) < 0;
  }

  void free() {
    for (long index = 0; index < count; index++) {
      long address = addresses.get(index);
      arena.free(address, Long.BYTES + (int) arena.getLong(address));
    }
    addresses.free();
  }
}
