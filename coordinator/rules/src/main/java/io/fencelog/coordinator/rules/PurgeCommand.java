package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Task;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Removes resources for good. A purge takes effect at its own position: the task and the highest
 * token go at once, and no read finds the entries afterwards. Entries that are too many for one
 * step are deleted by later ones, and the resource is kept from everyone until then.
 */
final class PurgeCommand {
  /** What looking at a resource costs, in rows of the step's budget. */
  private static final int ROWS_PER_RESOURCE = 4;

  private final State state;
  private final Resources resources;
  private final EntryCommands entries;

  PurgeCommand(State state, Resources resources, EntryCommands entries) {
    this.entries = entries;
    this.state = state;
    this.resources = resources;
  }

  Outcome purge(Command command, Step step) {
    if (step.rows.left() <= ROWS_PER_RESOURCE) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    return command.getResource() != null
        ? purge(command.getResource(), command, step)
        : purgePrefix(command, step);
  }

  /**
   * A task that has ended has had a lease, so two tables name all that there is to purge: that of
   * ended leases, and that of entries, for what was written only under a subtree lease.
   */
  private Outcome purgePrefix(Command command, Step step) {
    String prefix = command.getPrefix();
    String last = requireNonNullElse(command.getAfter(), "");
    int most = step.rows.left() / ROWS_PER_RESOURCE + 2; // More than this step can get through.
    Deque<String> leased = new ArrayDeque<>();
    state
        .ended()
        .scanEncoded(prefix, last + '\0', (name, row) -> leased.add(name) && leased.size() < most);
    String written = entries.resourceAfter(prefix, last);
    int purged = 0;
    while ((written != null || !leased.isEmpty()) && step.rows.left() > 0) {
      last =
          Stream.of(leased.peek(), written).filter(Objects::nonNull).min(Table.ORDER).orElseThrow();
      purged += requireNonNullElse(purge(last, command, step).getPurged(), 0);
      if (last.equals(leased.peek())) {
        leased.remove();
      }
      written = last.equals(written) ? entries.resourceAfter(prefix, last) : written;
    }
    Outcome outcome = purged(purged);
    outcome.setNext(written != null || !leased.isEmpty() ? last : null);
    return outcome;
  }

  private Outcome purge(String name, Command command, Step step) {
    step.rows.take(ROWS_PER_RESOURCE);
    return resources.with(
        name, step, resource -> purge(resource, command.getFinishedBefore(), step));
  }

  private Outcome purge(Resource resource, @Nullable Long finishedBefore, Step step) {
    Obstacle obstacle = resources.obstacles.of(Claim.plain(resource.name), null, step);
    if (obstacle != null) {
      return obstacle.refusal(resource.name);
    }
    Task task = resources.tasks.find(resource.name);
    if (task != null && task.getEndedAt() == null) {
      return Outcomes.refused(
          Code.HELD,
          "only a task that has finished or failed can be purged, and this one is "
              + Tasks.word(task));
    }
    if (finishedBefore != null
        ? task == null || task.getEndedAt() >= finishedBefore
        : task == null && resource.ended() == null && !entries.hasAny(resource.name)) {
      return purged(0);
    }
    if (task != null) {
      resources.tasks.remove(resource.name, task);
    }
    step.eventByCaller(EventKind.PURGED, resource.name);
    resource.purge();
    return purged(1);
  }

  private static Outcome purged(int count) {
    Outcome outcome = Outcomes.of(OutcomeKind.PURGED);
    outcome.setPurged(count);
    return outcome;
  }
}
