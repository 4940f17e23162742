package io.fencelog.coordinator.tools.replay;

/** An array of any length in an {@link Arena}. It starts as zeros. */
final class OffHeapLongs {
  private static final int PAGE_LONGS = 4_096;
  private static final byte[] EMPTY_PAGE = new byte[PAGE_LONGS * Long.BYTES];

  private final Arena arena;
  private final long[] pages;

  OffHeapLongs(Arena arena, long length) {
    this.arena = arena;
    pages = new long[Math.toIntExact((length + PAGE_LONGS - 1) / PAGE_LONGS)];
    for (int i = 0; i < pages.length; i++) {
      pages[i] = arena.allocate(EMPTY_PAGE.length);
      arena.putBytes(pages[i], EMPTY_PAGE);
    }
  }

  long get(long index) {
    return arena.getLong(address(index));
  }

  void set(long index, long value) {
    arena.putLong(address(index), value);
  }

  private long address(long index) {
    return pages[(int) (index / PAGE_LONGS)] + (index % PAGE_LONGS) * Long.BYTES;
  }

  void free() {
    for (long page : pages) {
      arena.free(page, EMPTY_PAGE.length);
    }
  }
}
