package io.fencelog.coordinator.simulation;

import static io.fencelog.coordinator.simulation.Invariants.require;

import io.fencelog.avro.Command;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.Commands;
import io.fencelog.coordinator.rules.Decision;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The promises about commits. Each commit that clients make writes a value that no other does, and
 * gives its children new ids, so its effects can be told from all others.
 */
final class CommitInvariants {
  private final Map<ByteBuffer, Command> byValue = new HashMap<>();
  private final Map<String, Command> byChild = new HashMap<>();

  void sent(Command commit) {
    commit.getChanges().stream()
        .filter(change -> change.getValue() != null)
        .forEach(change -> byValue.put(change.getValue(), commit));
    children(commit).forEach(child -> byChild.put(child, commit));
  }

  void check(Decision step) {
    List<Command> made = new ArrayList<>();
    for (int i = 0; i < step.writes().size(); ) {
      Command commit = byValue.get(step.writes().get(i).getValue());
      if (commit == null) {
        require(step.writes().get(i++).getLastInCommit() == null, "a commit is whole", step);
      } else {
        require(isWhole(commit, step, i), "a commit is whole", commit + " but " + step);
        made.add(commit);
        i += commit.getChanges().size();
      }
    }
    for (Event event : step.events()) {
      Command parent = byChild.get(event.getResource());
      if (event.getKind() == EventKind.TASK_SUBMITTED && parent != null) {
        require(made.contains(parent), "no child without its parent's result", event);
      } else if (event.getKind() == EventKind.TASK_FINISHED) {
        require(
            made.stream().anyMatch(commit -> finishes(commit, event)),
            "finished once, by its holder",
            event);
      }
    }
  }

  /** Whether the step has all of a commit, with its changes side by side from a write on. */
  private static boolean isWhole(Command commit, Decision step, int from) {
    List<EntryChange> changes = commit.getChanges();
    if (from + changes.size() > step.writes().size()) {
      return false;
    }
    for (int i = 0; i < changes.size(); i++) {
      Write write = step.writes().get(from + i);
      EntryChange change = changes.get(i);
      if (!write.getResource().equals(change.getResource())
          || !write.getKey().equals(change.getKey())
          || !Objects.equals(write.getValue(), change.getValue())
          || write.getIndex() != step.writes().get(from).getIndex() + i
          || !Objects.equals(write.getLastInCommit(), i == changes.size() - 1)) {
        return false;
      }
    }
    List<String> covered = Commands.resources(commit);
    return has(step, EventKind.TASK_SUBMITTED, children(commit), null)
        && (commit.getThen() == null || has(step, EventKind.RELEASED, covered, commit.getToken()))
        && (commit.getThen() != Ending.FINISH
            || has(step, EventKind.TASK_FINISHED, covered, commit.getToken()));
  }

  private static boolean has(Decision step, EventKind kind, List<String> resources, Long token) {
    return step.events().stream()
        .filter(event -> event.getKind() == kind && Objects.equals(event.getToken(), token))
        .map(Event::getResource)
        .toList()
        .containsAll(resources);
  }

  private static boolean finishes(Command commit, Event finish) {
    return commit.getThen() == Ending.FINISH
        && finish.getResource().equals(commit.getResource())
        && finish.getToken().equals(commit.getToken());
  }

  private static List<String> children(Command commit) {
    return commit.getSubmit() == null
        ? List.of()
        : commit.getSubmit().getTasks().stream()
            .map(task -> QueueTraffic.resource(task.getId()))
            .toList();
  }
}
