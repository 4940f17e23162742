package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.TaskInfo;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The commands that list tasks, entries and leases. A page is read within one step, so it has all
 * that was acknowledged before it, and no commit half made. It ends early once the step has read
 * its share of rows or the reply is full, so only the absence of a cursor marks the last page.
 */
public final class ListCommands {
  private static final int DEFAULT_LIMIT = 100;

  private final State state;
  private final WorkingState working;
  private final TaskReader reader;

  ListCommands(WorkingState working, TaskReader reader) {
    this.state = working.state;
    this.working = working;
    this.reader = reader;
  }

  /** A live lease as it stands at a log time, given its row and the row's key. */
  public static LeaseInfo describe(String key, Lease lease, int waiters, long now) {
    Terms terms = lease.getTerms();
    Claim claim = Claim.ofKey(key);
    return new LeaseInfo(
        claim.name(),
        LeaseTimeline.state(lease, now),
        lease.getToken(),
        terms.getHolder(),
        terms.getPrincipal(),
        LeaseTimeline.remainingMs(lease, now),
        terms.getTtlMs(),
        terms.getGraceMs(),
        waiters,
        Outcomes.flag(claim.shared()),
        Outcomes.flag(claim.subtree()));
  }

  /** Lists a queue's tasks in one state in the queue's order, or all of them by id. */
  Outcome tasks(Command command, Step step) {
    TaskQueue queue = working.tasks.queue(command.getQueue(), step);
    var page = new Page<TaskInfo>(command, step);
    if (command.getState() == null) {
      String prefix = queue.resource("");
      state
          .tasks()
          .scan(
              prefix,
              prefix + page.from(),
              (resource, task) ->
                  resource.indexOf('/', prefix.length()) < 0
                      ? add(page, Tasks.id(resource), reader.describe(resource, task, step.now))
                      : page.skip(resource.substring(prefix.length()), null));
    } else {
      reader.scan(
          queue.name,
          command.getState(),
          queue.scanAfter(command.getState(), page.cursor),
          (cursor, resource) -> add(page, cursor, requireNonNull(reader.find(resource, step.now))));
    }
    return page.outcome(
        outcome -> {
          outcome.setTasks(page.items);
          outcome.setCounts(queue.counts());
        });
  }

  private static boolean add(Page<TaskInfo> page, String cursor, TaskInfo task) {
    return page.add(
        cursor, task, task.getValue(), task.getId(), task.getHolder(), task.getReason());
  }

  Outcome entries(Command command, Step step) {
    var page = new Page<EntryInfo>(command, step);
    state
        .entries()
        .scan(
            requireNonNullElse(command.getPrefix(), ""),
            page.from(),
            (row, entry) -> {
              String resource = row.substring(0, row.indexOf(State.SEPARATOR));
              String key = row.substring(resource.length() + 1);
              if (entry.getValue() == null
                  || (command.getKey() != null && !command.getKey().equals(key))
                  || EntryCommands.isBeingPurged(state, resource)) {
                return page.skip(row, entry.getValue());
              }
              var info =
                  new EntryInfo(
                      resource, key, entry.getValue(), entry.getVersion(), entry.getToken());
              return page.add(row, info, entry.getValue(), row);
            });
    return page.outcome(outcome -> outcome.setEntries(page.items));
  }

  Outcome leases(Command command, Step step) {
    var page = new Page<LeaseInfo>(command, step);
    String name = command.getResource();
    if (name == null) {
      addLeases(page, requireNonNullElse(command.getPrefix(), ""), claim -> true, command, step);
    } else {
      // These are in the order of their keys, as the cursor needs.
      Claim asked = Claim.of(command, name);
      for (String root : working.conflicts.possibleRoots(name)) {
        if (working.conflicts.on(root) != null) {
          addLeases(page, State.key(root, ""), Claim::subtree, command, step);
        }
      }
      Lease plain = state.leases().get(name);
      if (plain != null && !page.cutShort && Table.ORDER.compare(page.cursor, name) < 0) {
        addLease(page, name, plain, command, step);
      }
      addLeases(page, State.key(name, ""), claim -> true, command, step);
      if (asked.subtree()) {
        addLeases(page, name + '/', claim -> true, command, step);
      }
    }
    return page.outcome(outcome -> outcome.setLeases(page.items));
  }

  private void addLeases(
      Page<LeaseInfo> page, String prefix, Predicate<Claim> wanted, Command command, Step step) {
    if (!page.cutShort) {
      state
          .leases()
          .scan(
              prefix,
              page.from(),
              (key, lease) ->
                  wanted.test(Claim.ofKey(key))
                      ? addLease(page, key, lease, command, step)
                      : page.skip(key, null));
    }
  }

  private boolean addLease(
      Page<LeaseInfo> page, String key, Lease lease, Command command, Step step) {
    String holder = lease.getTerms().getHolder();
    if (step.now >= LeaseTimeline.expiresAt(lease)
        || (command.getHolder() != null && !command.getHolder().equals(holder))) {
      return page.skip(key, null);
    }
    LeaseInfo info =
        describe(key, lease, working.waiters.countFor(Claim.ofKey(key).name()), step.now);
    return page.add(key, info, null, info.getResource(), holder, info.getPrincipal());
  }

  /** A page being filled by a scan. Its methods return whether the scan should go on. */
  private static final class Page<T> {
    /** More than the numbers and lengths of any item take. */
    private static final int ITEM_OVERHEAD_BYTES = 64;

    final List<T> items = new ArrayList<>();

    /** The last row that was added or skipped. */
    String cursor;

    boolean cutShort;

    private final Step step;
    private final int limit;
    private boolean moved;

    Page(Command command, Step step) {
      this.step = step;
      limit = requireNonNullElse(command.getLimit(), DEFAULT_LIMIT);
      cursor = requireNonNullElse(command.getAfter(), "");
    }

    /** The first key that sorts after the cursor. */
    String from() {
      return cursor + '\0';
    }

    boolean skip(String row, @Nullable ByteBuffer value) {
      return advance(row, step.rows.takeRow(value));
    }

    boolean add(String row, T item, @Nullable ByteBuffer value, @Nullable String... names) {
      int bytes = ITEM_OVERHEAD_BYTES + (value == null ? 0 : value.remaining());
      for (String name : names) {
        bytes += Validation.bytes(name);
      }
      boolean fits =
          items.size() < limit && step.rows.takeRow(value) && step.replyBudget.reserveItem(bytes);
      return advance(row, fits) && items.add(item);
    }

    private boolean advance(String row, boolean fits) {
      cursor = fits ? row : cursor;
      moved |= fits;
      cutShort = !fits;
      return fits;
    }

    Outcome outcome(Consumer<Outcome> fill) {
      if (cutShort && !moved) {
        return Outcomes.refused(Code.TRY_AGAIN);
      }
      Outcome outcome = Outcomes.of(OutcomeKind.LISTED);
      outcome.setNext(cutShort ? cursor : null);
      fill.accept(outcome);
      return outcome;
    }
  }
}
