package io.fencelog.coordinator.rules;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * How much of one kind of work a step may still do. What does not fit is left to later steps, so
 * that no record holds up the renewals behind it for long.
 */
final class WorkBudget {
  private int left;

  WorkBudget(int units) {
    left = units;
  }

  /** Spends one unit, and says whether there was one. */
  boolean take() {
    return take(1);
  }

  /** Spends some units if any are left, so the last piece of work may overdraw the budget. */
  boolean take(int units) {
    if (left <= 0) {
      return false;
    }
    left -= units;
    return true;
  }

  /** As {@link #take()} for reading a row, with one more unit for each KiB of its value. */
  boolean takeRow(@Nullable ByteBuffer value) {
    return take(1 + (value == null ? 0 : value.remaining() >> 10));
  }

  void add(int units) {
    left += units;
  }

  int left() {
    return Math.max(0, left);
  }
}
