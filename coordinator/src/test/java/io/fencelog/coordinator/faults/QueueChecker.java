package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.fencelog.coordinator.faults.Checker.Promise;
import io.fencelog.coordinator.faults.Checker.Violation;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Judges commits and tasks. The {@link Checker} holds each commit's first write against the answers
 * and the leases. This holds the rest of the commit, and the queue's last list, against that write.
 */
final class QueueChecker {
  private final List<Op> history;
  private final List<Violation> violations = new ArrayList<>();

  /** The values that the writes topic has. */
  private final Set<String> published;

  /** The queue's last list, by resource. */
  private final Map<String, Op> listed = new HashMap<>();

  private QueueChecker(List<Op> history) {
    this.history = history;
    published = all(Kind.PUBLISHED).stream().map(Op::value).collect(toSet());
    all(Kind.OPEN_TASK, Kind.FINISHED_TASK).forEach(task -> listed.put(task.resource(), task));
  }

  static List<Violation> check(List<Op> history) {
    var checker = new QueueChecker(history);
    checker.wholeCommits();
    checker.finishedOnce();
    checker.tasksAreThoseSubmitted();
    return checker.violations;
  }

  private void wholeCommits() {
    Map<String, List<Op>> parts =
        all(Kind.PART, Kind.LAST_PART).stream().collect(groupingBy(Op::value));
    for (Op commit : all(Kind.COMMIT, Kind.FINISH)) {
      List<Op> records = parts.getOrDefault(commit.value(), List.of());
      if (published.contains(commit.value()) ? !isWhole(commit, records) : !records.isEmpty()) {
        var involved = new ArrayList<>(records);
        involved.add(0, commit);
        violations.add(
            new Violation(Promise.WHOLE_COMMITS, "a commit is not in one piece", involved));
      }
    }
  }

  private static boolean isWhole(Op commit, List<Op> records) {
    for (int i = 0; i < records.size(); i++) {
      Op record = records.get(i);
      if (record.version() != records.get(0).version() + i
          || (record.kind() == Kind.LAST_PART) != (i == records.size() - 1)
          || record.token() != commit.token()
          || !record.resource().equals(commit.resource())) {
        return false;
      }
    }
    return records.size() == QueueWorker.ENTRIES;
  }

  private void finishedOnce() {
    var finishes = new HashMap<String, Op>();
    for (Op finish : all(Kind.FINISH)) {
      Op twin =
          published.contains(finish.value())
              ? finishes.putIfAbsent(finish.resource(), finish)
              : null;
      if (twin != null) {
        report(Promise.FINISHED_ONCE, "a task was finished twice", twin, finish);
      }
    }
    for (Op grant : all(Kind.ACQUIRE)) {
      Op finish = finishes.get(grant.resource());
      if (finish != null && grant.result() == Result.OK && grant.token() > finish.token()) {
        report(Promise.FINISHED_ONCE, "a finished task was granted again", finish, grant);
      }
    }
    for (Op task : listed.values()) {
      Op finish = finishes.get(task.resource());
      if (finish == null && task.kind() == Kind.FINISHED_TASK) {
        report(Promise.FINISHED_ONCE, "a task is finished without a result", task);
      } else if (finish != null && task.kind() == Kind.OPEN_TASK) {
        report(Promise.WHOLE_COMMITS, "a commit did not finish its task", finish, task);
      }
    }
  }

  /** No task is purged, so the last list has each that ever existed. */
  private void tasksAreThoseSubmitted() {
    var added = new HashMap<String, Op>();
    for (Op submit : all(Kind.SUBMIT)) {
      if (submit.result() == Result.OK && !listed.containsKey(submit.resource())) {
        report(Promise.NO_TASK_LOST, "the queue lacks a task that it acknowledged", submit);
      }
      Op twin = submit.version() > 0 ? added.put(submit.resource(), submit) : null;
      if (twin != null) {
        report(Promise.ONCE, "a task was added twice", twin, submit);
      }
    }
    for (Op child : all(Kind.CHILD)) {
      Op task = listed.get(child.resource());
      if (task != null && !published.contains(child.value())) {
        report(Promise.NO_ORPHAN, "a child exists without its parent's result", child, task);
      } else if (task == null && published.contains(child.value())) {
        report(Promise.NO_TASK_LOST, "the queue lacks a child of a commit", child);
      }
    }
    Set<String> sent = all(Kind.SUBMIT, Kind.CHILD).stream().map(Op::resource).collect(toSet());
    listed.values().stream()
        .filter(task -> !sent.contains(task.resource()))
        .forEach(task -> report(Promise.ONCE, "the queue has a task that nobody submitted", task));
    for (Op grant : all(Kind.ACQUIRE)) {
      if (grant.isOnQueue()
          && grant.result() == Result.OK
          && !listed.containsKey(grant.resource())) {
        report(Promise.NO_TASK_LOST, "the queue lacks a task that it granted", grant);
      }
    }
  }

  private List<Op> all(Kind... kinds) {
    List<Kind> wanted = List.of(kinds);
    return history.stream().filter(op -> wanted.contains(op.kind())).toList();
  }

  private void report(Promise promise, String finding, Op... involved) {
    violations.add(new Violation(promise, finding, List.of(involved)));
  }
}
