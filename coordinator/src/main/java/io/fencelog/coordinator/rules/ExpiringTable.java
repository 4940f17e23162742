package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.RETRY_WINDOW_MS;

import io.fencelog.state.Memory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A table whose rows expire once they are older than the retry window.
 *
 * <p>A row is filed under the five-minute period in which it was made. So a look-up tries the last
 * few periods, and older ones can be deleted in key order, without an index. A row's own time says
 * whether it counts; when it is deleted affects no decision.
 *
 * <p>Nearly every look-up finds nothing, which is the slowest thing to ask of RocksDB. So each
 * period has a {@link KeyFilter}, unless it had too many rows to read when this instance started.
 */
final class ExpiringTable {
  /** It is part of each stored key, so it cannot change. */
  static final long PERIOD_MS = RETRY_WINDOW_MS / 3;

  /** The most keys of a period that a new coordinator reads before it starts to decide. */
  static final int MOST_KEYS_LOADED = 10_000;

  private static final int FORGET_AT_ONCE = 128;

  private final Table<Memory> table;
  private final long periodAtStart;
  private final Map<Long, KeyFilter> filters = new HashMap<>();
  private long oldestPeriod;

  /** The last key deleted. Going on from here saves walking over the store's tombstones. */
  private String resumeAt = "";

  private int forgettingOwed;

  /** The time is that of the last record that the table has seen. */
  ExpiringTable(Table<Memory> table, long now) {
    this.table = table;
    periodAtStart = now / PERIOD_MS;
    oldestPeriod = periodAtStart;
    table.scan(
        "",
        "",
        (first, row) -> {
          oldestPeriod = row.getAt() / PERIOD_MS;
          return false;
        });
    for (long period = firstPeriod(now); period <= periodAtStart; period++) {
      loadFilter(period);
    }
  }

  private void loadFilter(long period) {
    String prefix = prefix(period);
    List<String> keys = keys(prefix, "", MOST_KEYS_LOADED + 1);
    if (keys.size() <= MOST_KEYS_LOADED) {
      var filter = new KeyFilter();
      keys.forEach(key -> filter.add(key.substring(prefix.length())));
      filters.put(period, filter);
    }
  }

  void put(String key, long now, ByteBuffer content) {
    long period = now / PERIOD_MS;
    table.put(prefix(period) + key, new Memory(now, content));
    forgettingOwed += 2;
    if (period > periodAtStart && !filters.containsKey(period)) {
      filters.keySet().removeIf(old -> old < firstPeriod(now));
      filters.put(period, new KeyFilter());
    }
    KeyFilter filter = filters.get(period);
    if (filter != null) {
      filter.add(key);
    }
  }

  /** What was last put under the key, if that was within the window. */
  byte @Nullable [] recall(String key, long now) {
    for (long period = now / PERIOD_MS; period >= firstPeriod(now); period--) {
      KeyFilter filter = filters.get(period);
      boolean mayHave = filter == null ? period <= periodAtStart : filter.mayHave(key);
      Memory memory = mayHave ? table.get(prefix(period) + key) : null;
      if (memory != null) {
        return now - memory.getAt() > RETRY_WINDOW_MS ? null : memory.getContent().array();
      }
    }
    return null;
  }

  /** Deletes old rows at over twice the rate at which new ones come, a few at a time. */
  void forgetSome(long now) {
    if (++forgettingOwed < FORGET_AT_ONCE) {
      return;
    }
    int limit = forgettingOwed;
    forgettingOwed = 0;
    if (oldestPeriod < firstPeriod(now)) {
      List<String> keys = keys(prefix(oldestPeriod), resumeAt, limit);
      keys.forEach(table::delete);
      if (keys.size() < limit) {
        oldestPeriod++;
      } else {
        resumeAt = keys.get(limit - 1);
      }
    }
  }

  private List<String> keys(String prefix, String from, int most) {
    List<String> keys = new ArrayList<>();
    table.scanEncoded(prefix, from, (key, row) -> keys.add(key) && keys.size() < most);
    return keys;
  }

  /** The earliest period with rows that may still count. */
  private static long firstPeriod(long now) {
    return Math.max(0, now - RETRY_WINDOW_MS) / PERIOD_MS;
  }

  private static String prefix(long period) {
    return HexFormat.of().toHexDigits((int) period);
  }
}
