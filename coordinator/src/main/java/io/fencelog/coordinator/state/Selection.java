package io.fencelog.coordinator.state;

import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Some rows of a table whose keys start with a resource, in order of their keys. Narrowing a
 * selection reads nothing. Reading it is a scan, which keeps no iterator open once it returns.
 *
 * @param <T> the type of a row's value
 */
public final class Selection<T extends SpecificRecordBase> {
  /**
   * One row.
   *
   * @param cursor the row's place in its table, for {@link #after}. It is valid at every instance
   */
  public record Row<T>(String cursor, T value) {
    public String resource() {
      int end = cursor.indexOf(State.SEPARATOR);
      return end < 0 ? cursor : cursor.substring(0, end);
    }

    /** What the lease or cool-down in this row covers. */
    public Claim claim() {
      return Claim.ofKey(cursor);
    }

    /** An entry's key within its resource. */
    public String key() {
      return cursor.substring(cursor.indexOf(State.SEPARATOR) + 1);
    }
  }

  /**
   * The first rows of a selection.
   *
   * @param next the row that follows them, or null if there is none
   */
  public record Page<T>(List<Row<T>> rows, @Nullable Row<T> next) {
    /** What to give {@link #after} for the next page, or null if this is the last. */
    public @Nullable String cursor() {
      return next == null ? null : rows.get(rows.size() - 1).cursor();
    }
  }

  /** The keys that start with a prefix. If it is a whole name, only those of that resource. */
  private record Range(String prefix, boolean wholeName) {}

  private final Table<T> table;
  private final List<Range> ranges;
  private final String from;
  private final Predicate<Row<T>> filter;

  Selection(Table<T> table, String prefix, String from) {
    this(table, List.of(new Range(prefix, false)), from, row -> true);
  }

  private Selection(Table<T> table, List<Range> ranges, String from, Predicate<Row<T>> filter) {
    this.table = table;
    this.ranges = ranges;
    this.from = from;
    this.filter = filter;
  }

  /**
   * Selects the resources that start with one of these prefixes, in place of those selected so far.
   * The prefixes must be in the store's order, with none inside another.
   */
  public Selection<T> under(List<String> resourcePrefixes) {
    return of(List.of(), resourcePrefixes);
  }

  /** As {@link #under}, after some resources that are given by name and come earlier. */
  Selection<T> of(List<String> resources, List<String> resourcePrefixes) {
    List<Range> all = new ArrayList<>();
    resources.forEach(name -> all.add(new Range(name, true)));
    resourcePrefixes.forEach(prefix -> all.add(new Range(prefix, false)));
    return new Selection<>(table, all, from, filter);
  }

  /** Starts after a row, which need not exist. */
  public Selection<T> after(String cursor) {
    return new Selection<>(table, ranges, cursor + '\0', filter);
  }

  public Selection<T> where(Predicate<Row<T>> condition) {
    return new Selection<>(table, ranges, from, filter.and(condition));
  }

  /** Visits the rows while the visitor returns true, and says whether it always did. */
  public boolean visit(Predicate<Row<T>> visitor) {
    boolean[] more = {true};
    for (int i = 0; i < ranges.size() && more[0]; i++) {
      Range range = ranges.get(i);
      table.scan(
          range.prefix(),
          from,
          (key, value) -> {
            var row = new Row<>(key, value);
            if (range.wholeName() && !row.resource().equals(range.prefix())) {
              return false; // A resource's own rows sort before those of any longer name.
            }
            more[0] = !filter.test(row) || visitor.test(row);
            return more[0];
          });
    }
    return more[0];
  }

  public void forEach(Consumer<Row<T>> visitor) {
    visit(
        row -> {
          visitor.accept(row);
          return true;
        });
  }

  /** Counts the rows, and stops at a positive maximum. */
  public int count(int max) {
    int[] count = {0};
    visit(row -> ++count[0] < max);
    return count[0];
  }

  public Page<T> page(int limit) {
    var rows = new ArrayList<Row<T>>();
    boolean last = visit(row -> rows.add(row) && rows.size() <= limit);
    return new Page<>(rows, last ? null : rows.remove(limit));
  }

  /** The prefix, for {@link #under}, of one resource's waiters or entries and of no other's. */
  public static String prefixOf(String resource) {
    return State.key(resource, "");
  }
}
