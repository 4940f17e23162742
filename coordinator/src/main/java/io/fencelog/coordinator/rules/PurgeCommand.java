package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Task;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Removes resources for good. A purge takes effect at its own position: the task and the highest
 * token go at once, and no read finds the entries afterwards. Entries that are too many for one
 * step are deleted by later ones, and the resource is kept from everyone until then.
 */
final class PurgeCommand {
  /** What looking at a resource costs, in rows of the step's allowance. */
  private static final int ROWS_PER_RESOURCE = 4;

  private final State state;
  private final Resources resources;

  PurgeCommand(State state, Resources resources) {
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

  /** Whatever has entries, or is a task that has ended, has had a lease. So one table lists all. */
  private Outcome purgePrefix(Command command, Step step) {
    int most = step.rows.left() / ROWS_PER_RESOURCE;
    List<String> names = new ArrayList<>();
    state
        .ended()
        .scanEncoded(
            command.getPrefix(),
            requireNonNullElse(command.getAfter(), "") + '\0',
            (name, row) -> names.add(name) && names.size() <= most);
    int purged = 0;
    int seen = 0;
    while (seen < Math.min(most, names.size()) && step.rows.left() > 0) {
      purged += requireNonNullElse(purge(names.get(seen++), command, step).getPurged(), 0);
    }
    Outcome outcome = purged(purged);
    outcome.setNext(seen < names.size() ? names.get(seen - 1) : null);
    return outcome;
  }

  private Outcome purge(String name, Command command, Step step) {
    step.rows.take(ROWS_PER_RESOURCE);
    return resources.with(
        name, step, resource -> purge(resource, command.getFinishedBefore(), step));
  }

  private Outcome purge(Resource resource, @Nullable Long finishedBefore, Step step) {
    if (!resource.isFree()) {
      return LeaseCommands.busy(resource);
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
        : task == null && resource.ended() == null) {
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
