package io.fencelog.client;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;

/**
 * A place among a namespace's writes and events. Save it with {@link #toString}, and a {@link
 * Subscription} can go on from there with no gap and no duplicate.
 *
 * @param position the place in the log of the record that caused a write or event
 * @param index its place among all that this record caused
 */
public record Position(long position, int index) implements Comparable<Position> {
  /** Before the oldest write or event that is kept. */
  public static final Position START = new Position(0, -1);

  public static Position of(Write write) {
    return new Position(write.getPosition(), write.getIndex());
  }

  public static Position of(Event event) {
    return new Position(event.getPosition(), event.getIndex());
  }

  /**
   * Reads what {@link #toString} wrote. White space around it is ignored.
   *
   * @throws IllegalArgumentException if it is anything else
   */
  public static Position parse(String text) {
    String[] parts = text.replace("\uFEFF", "").strip().split(":", -1);
    if (parts.length == 2 && parts[0].matches("\\d{1,18}") && parts[1].matches("-1|\\d{1,10}")) {
      long index = Long.parseLong(parts[1]);
      if (index <= Integer.MAX_VALUE) {
        return new Position(Long.parseLong(parts[0]), (int) index);
      }
    }
    throw new IllegalArgumentException("a position is two numbers and a colon, such as 1042:0");
  }

  @Override
  public int compareTo(Position other) {
    int byPosition = Long.compare(position, other.position);
    return byPosition != 0 ? byPosition : Integer.compare(index, other.index);
  }

  /** Such as {@code 1042:0}. */
  @Override
  public String toString() {
    return position + ":" + index;
  }
}
