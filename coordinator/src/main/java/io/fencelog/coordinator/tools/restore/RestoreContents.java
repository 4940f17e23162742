package io.fencelog.coordinator.tools.restore;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.TaskState;
import io.fencelog.client.internal.Commands;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Task;
import io.fencelog.state.Terms;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * What a restore carries over from a state: each resource's highest token, each entry and each
 * task. RestoreContentsTest says what becomes of every table, and fails for one that it does not
 * know.
 */
final class RestoreContents {
  private final StateQueries state;

  /** The highest live token of each resource whose leases are shared or cover its subtree. */
  private final Map<String, Long> highestLive = new HashMap<>();

  private long tokens;
  private long resources;
  private long liveLeases;
  private long longestTermMs;
  private long entries;
  private long deleted;
  private long waiters;
  private long coolDowns;
  private long tasks;
  private long runningTasks;

  RestoreContents(StateQueries state) {
    this.state = state;
    state.leases().forEach(this::noteLease);
    forEach(this::count);
    state.waiters().forEach(row -> waiters++);
    state.taskWaiters().forEach(row -> waiters++);
    state.queues().forEach(row -> runningTasks += row.value().getRunning());
    state
        .blocks()
        .where(row -> !row.value().getPurging() && !isDelayed(row.cursor()))
        .forEach(row -> coolDowns++);
  }

  private void noteLease(Selection.Row<Lease> row) {
    Terms terms = row.value().getTerms();
    longestTermMs = Math.max(longestTermMs, terms.getTtlMs() + terms.getGraceMs());
    if (!row.cursor().equals(row.resource())) {
      highestLive.merge(row.resource(), row.value().getToken(), Math::max);
    }
  }

  /** A task's cool-down is also its delay, which is kept. */
  private boolean isDelayed(String resource) {
    Task task = state.task(resource);
    return task != null && task.getState().equals(TaskState.DELAYED.name());
  }

  private void count(Command command) {
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      tokens++;
      resources += isHighest(command) ? 1 : 0;
      liveLeases += command.getHolder() == null ? 0 : 1;
    } else if (command.getKind() == CommandKind.RESTORE_TASK) {
      tasks++;
    } else if (command.getValue() == null) {
      deleted++;
    } else {
      entries++;
    }
  }

  private boolean isHighest(Command token) {
    Long live = highestLive.get(token.getResource());
    EndedLease ended = live == null ? null : state.endedLease(token.getResource());
    return live == null || token.getToken() == Math.max(live, ended == null ? 0 : ended.getToken());
  }

  /**
   * Visits the commands that restore these tokens, entries and tasks into a new log. Each live
   * lease has one, so that its end is published. A resource's tokens come in rising order, since
   * the last one stays: its shared leases sort by token, and a later one may have ended already.
   */
  void forEach(Consumer<Command> visitor) {
    state
        .leases()
        .forEach(
            row -> {
              Lease lease = row.value();
              Command command =
                  command(CommandKind.RESTORE_TOKEN, row.resource(), lease.getToken());
              command.setHolder(lease.getTerms().getHolder());
              command.setPrincipal(lease.getTerms().getPrincipal());
              command.setShared(row.claim().shared() ? true : null);
              command.setSubtree(row.claim().subtree() ? true : null);
              visitor.accept(command);
            });
    state
        .endedLeases()
        .where(row -> state.lease(row.resource()) == null)
        .where(row -> row.value().getToken() > highestLive.getOrDefault(row.resource(), 0L))
        .forEach(
            row ->
                visitor.accept(
                    command(CommandKind.RESTORE_TOKEN, row.resource(), row.value().getToken())));
    state
        .entries()
        .where(row -> !state.isBeingPurged(row.resource()))
        .forEach(
            row -> {
              Entry entry = row.value();
              Command command =
                  command(CommandKind.RESTORE_ENTRY, row.resource(), entry.getToken());
              command.setKey(row.key());
              command.setVersion(entry.getVersion());
              command.setValue(entry.getValue());
              visitor.accept(command);
            });
    SavedTasks.forEach(state, visitor);
  }

  /** Whether a restored state already has what one of the commands puts there. */
  static boolean isApplied(Command command, StateQueries restored) {
    if (command.getKind() == CommandKind.RESTORE_TASK) {
      return SavedTasks.isApplied(command, restored);
    }
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      return command.getToken() <= highestToken(restored, command.getResource());
    }
    Entry entry = restored.entry(command.getResource(), command.getKey());
    return entry != null
        && command.getToken().equals(entry.getToken())
        && command.getVersion().equals(entry.getVersion())
        && Objects.equals(command.getValue(), entry.getValue());
  }

  private static long highestToken(StateQueries restored, String resource) {
    EndedLease ended = restored.endedLease(resource);
    return ended == null ? 0 : ended.getToken();
  }

  /**
   * How many of the commands a restored state lacks. Empty if it has data from elsewhere, or a task
   * without those before it, which could no longer be put in their places.
   */
  OptionalLong missingFrom(StateQueries restored) {
    long held = new RestoreContents(restored).commands();
    var applied = new AtomicLong();
    var replaced = new AtomicLong();
    var lacksTask = new AtomicBoolean();
    if (held > 0) {
      forEach(
          command -> {
            if (!lacksTask.get() && isApplied(command, restored)) {
              applied.incrementAndGet();
              if (command.getKind() == CommandKind.RESTORE_TOKEN
                  && command.getToken() < highestToken(restored, command.getResource())) {
                replaced.incrementAndGet();
              }
            } else if (command.getKind() == CommandKind.RESTORE_TASK) {
              lacksTask.set(true);
            }
          });
    }
    return applied.get() - replaced.get() == held
        ? OptionalLong.of(commands() - applied.get())
        : OptionalLong.empty();
  }

  private static Command command(CommandKind kind, String resource, long token) {
    Command command = Commands.of(kind, resource);
    command.setToken(token);
    return command;
  }

  long commands() {
    return tokens + entries + deleted + tasks;
  }

  /** The longest TTL with its grace among the live leases, or 0. */
  long longestTermMs() {
    return longestTermMs;
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    lines.add(
        "Kept:    %s entries, the versions of %s deleted ones, and the highest tokens of %s resources"
            .formatted(entries, deleted, resources));
    if (tasks > 0) {
      lines.add(
          "Tasks:   %s, of which %s were running and are ready again"
              .formatted(tasks, runningTasks));
    }
    lines.add(
        "Ended:   %s leases and %s waiters that were live then".formatted(liveLeases, waiters)
            + (coolDowns == 0 ? "" : ", and %s cool-downs".formatted(coolDowns)));
    return lines;
  }
}
