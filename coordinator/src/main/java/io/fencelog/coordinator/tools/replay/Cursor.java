package io.fencelog.coordinator.tools.replay;

import io.fencelog.coordinator.rules.LogRecord;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The records of one topic, in order. */
public interface Cursor extends AutoCloseable {
  /** The next record, or null after the last. */
  @Nullable LogRecord next();

  @Override
  default void close() {}

  /** One cursor after another. Each is opened only when its turn comes. */
  static Cursor concat(List<Supplier<Cursor>> parts) {
    Iterator<Supplier<Cursor>> remaining = parts.iterator();
    return new Cursor() {
      private Cursor current = () -> null;

      @Override
      public @Nullable LogRecord next() {
        LogRecord record = current.next();
        while (record == null && remaining.hasNext()) {
          current.close();
          current = remaining.next().get();
          record = current.next();
        }
        return record;
      }

      @Override
      public void close() {
        current.close();
      }
    };
  }
}
