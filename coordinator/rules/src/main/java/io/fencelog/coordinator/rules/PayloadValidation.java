package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.MAX_ITEMS;
import static io.fencelog.schemas.Protocol.MAX_NAME_BYTES;
import static io.fencelog.schemas.Protocol.MAX_PAYLOAD_BYTES;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Limits;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Submission;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@link Validation} for commits, tasks, purges and subtrees. Each method returns the
 * refusal for what is malformed, or null. A message names an item by its index, and never quotes
 * the input.
 */
final class PayloadValidation {
  private PayloadValidation() {}

  /** The tasks that a command submits. */
  static List<NewTask> tasks(Command command) {
    return command.getSubmit() != null
        ? command.getSubmit().getTasks()
        : requireNonNullElse(command.getTasks(), List.of());
  }

  static @Nullable Outcome problem(Command command, Limits limits) {
    return switch (command.getKind()) {
      case COMMIT -> commit(command, limits);
      case SUBMIT -> submission(command.getQueue(), command.getTasks(), 0, limits);
      case PURGE -> purge(command);
      case RESTORE_TASK -> restored(command.getQueue(), command.getTask());
      case ACQUIRE, ACQUIRE_ANY, ACQUIRE_ALL -> subtrees(command);
      case LIST_LEASES -> leaseList(command);
      default -> null;
    };
  }

  static Optional<String> queueProblem(String queue) {
    return queue.isEmpty() || queue.endsWith("/") || !Validation.isName(queue + "/-")
        ? Optional.of(
            "queue must be 1 to "
                + (MAX_NAME_BYTES - 2)
                + " bytes of UTF-8 without control characters, and not end with /")
        : Optional.empty();
  }

  private static @Nullable Outcome subtrees(Command command) {
    if (!Boolean.TRUE.equals(command.getSubtree())) {
      return null;
    }
    List<String> names = CommitCommand.resources(command);
    Set<String> set = command.getKind() == CommandKind.ACQUIRE_ALL ? Set.copyOf(names) : Set.of();
    for (int i = 0; i < names.size(); i++) {
      String label = command.getResource() != null ? "resource" : "resources[" + i + "]";
      if (names.get(i).endsWith("/")) {
        // The subtree a/ would cover a//b but not a/b, which is never what was meant.
        return invalid(label + " must not end with /: the subtree a covers a and all of a/");
      }
      if (isBeneath(names.get(i), set)) {
        return invalid(label + " is inside another subtree of the set");
      }
    }
    return null;
  }

  private static @Nullable Outcome leaseList(Command command) {
    if (command.getResource() == null) {
      return command.getSubtree() == null ? null : invalid("subtree needs resource");
    }
    return command.getPrefix() == null
        ? subtrees(command)
        : invalid("LIST_LEASES takes resource or prefix, not both");
  }

  private static boolean isBeneath(String name, Set<String> roots) {
    return Claim.ancestors(name).stream().anyMatch(roots::contains);
  }

  private static @Nullable Outcome commit(Command command, Limits limits) {
    if ((command.getResource() == null) == (command.getResources() == null)) {
      return invalid("COMMIT needs either resource or resources");
    }
    List<EntryChange> changes = requireNonNullElse(command.getChanges(), List.of());
    Submission submission = command.getSubmit();
    if (changes.isEmpty() && submission == null && command.getThen() == null) {
      return invalid("the commit is empty: it needs changes, submit or then");
    }
    if (changes.size() > MAX_ITEMS) {
      return tooLarge("a commit has at most " + MAX_ITEMS + " changes, not " + changes.size());
    }
    Set<String> covered = Set.copyOf(CommitCommand.resources(command));
    if (command.getThen() == Ending.FINISH && covered.size() > 1) {
      return invalid("a set of resources is not a task, so it cannot be finished");
    }
    Map<String, Integer> seen = new HashMap<>();
    long bytes = 0;
    for (EntryChange change : changes) {
      int index = seen.size();
      String resource = CommitCommand.resource(command, change);
      String key = requireNonNullElse(change.getKey(), "");
      Outcome refusal = change(change, index, covered, limits);
      Integer earlier = seen.putIfAbsent(State.key(resource, key), index);
      if (refusal == null && earlier != null) {
        refusal =
            invalid("changes[" + index + "] is for the same entry as changes[" + earlier + "]");
      }
      if (refusal != null) {
        refusal.setChange(index);
        return refusal;
      }
      bytes +=
          Validation.bytes(change.getResource()) + Validation.bytes(key) + size(change.getValue());
    }
    return submission == null
        ? overPayload(bytes)
        : submission(submission.getQueue(), submission.getTasks(), bytes, limits);
  }

  static Outcome notCovered(int index) {
    Outcome refusal =
        invalid("changes[" + index + "] is for a resource that the commit's token does not cover");
    refusal.setChange(index);
    return refusal;
  }

  /** Whether a name beneath one of the commit's resources is covered depends on that lease. */
  private static @Nullable Outcome change(
      EntryChange change, int index, Set<String> named, Limits limits) {
    String label = "changes[" + index + "]";
    String resource = change.getResource();
    if (resource == null && named.size() > 1) {
      return invalid(label + " must say which of the resources it is for");
    }
    if (resource != null && !Validation.isName(resource)) {
      return invalid(label + ".resource " + Validation.NAME_RULE);
    }
    if (resource != null && !named.contains(resource) && !isBeneath(resource, named)) {
      return notCovered(index);
    }
    if (change.getKey() != null && !Validation.isName(change.getKey())) {
      return invalid(label + ".key " + Validation.NAME_RULE);
    }
    if ((change.getValue() == null) != Boolean.TRUE.equals(change.getDelete())) {
      return invalid(label + " needs either a value or delete");
    }
    if (requireNonNullElse(change.getExpectedVersion(), 0L) < 0) {
      return invalid(label + ".expectedVersion must not be negative");
    }
    return overValue(label, change.getValue(), limits.getMaxValueBytes());
  }

  private static @Nullable Outcome submission(
      String queue, List<NewTask> tasks, long otherBytes, Limits limits) {
    Optional<String> problem = queueProblem(queue);
    if (problem.isPresent()) {
      return invalid(problem.get());
    }
    if (tasks.isEmpty() || tasks.size() > MAX_ITEMS) {
      String rule = "tasks must have 1 to " + MAX_ITEMS + " items, not " + tasks.size();
      return tasks.isEmpty() ? invalid(rule) : tooLarge(rule);
    }
    long bytes = otherBytes;
    for (int i = 0; i < tasks.size(); i++) {
      NewTask task = tasks.get(i);
      Outcome refusal = task(queue, task, "tasks[" + i + "]", limits.getMaxValueBytes());
      if (refusal != null) {
        return refusal;
      }
      bytes += Validation.bytes(task.getId()) + size(task.getValue());
    }
    return overPayload(bytes);
  }

  private static @Nullable Outcome task(
      String queue, NewTask task, String label, int maxValueBytes) {
    String id = task.getId();
    if (id.isEmpty() || id.contains("/")) {
      return invalid(label + ".id must not be empty or contain /");
    }
    if (!Validation.isName(queue + '/' + id)) {
      return invalid(label + ".id, with the queue and / before it, " + Validation.NAME_RULE);
    }
    long delayMs = requireNonNullElse(task.getDelayMs(), 0L);
    int maxAttempts = requireNonNullElse(task.getMaxAttempts(), 1);
    Optional<String> problem =
        Bounds.outside(".delayMs", delayMs, 0, Bounds.DURATION_CEILING_MS)
            .or(() -> Bounds.outside(".maxAttempts", maxAttempts, 1, Protocol.MAX_ATTEMPTS));
    return problem.isPresent()
        ? invalid(label + problem.get())
        : overValue(label, task.getValue(), maxValueBytes);
  }

  private static @Nullable Outcome restored(String queue, TaskInfo saved) {
    boolean ended = saved.getState() == TaskState.FINISHED || saved.getState() == TaskState.FAILED;
    boolean waits = saved.getState() == TaskState.READY || saved.getState() == TaskState.DELAYED;
    if (!(saved.getEndedAt() == null ? waits : ended)
        || saved.getAttempts() < 0
        || saved.getAttempts() > saved.getMaxAttempts() - (ended ? 0 : 1)
        || !Validation.isName(requireNonNullElse(saved.getHolder(), ""))
        || !Validation.isName(requireNonNullElse(saved.getReason(), ""))) {
      return invalid("task is not one that a backup can hold");
    }
    // A restored value may date from before the limit was lowered.
    var task =
        new NewTask(saved.getId(), saved.getValue(), saved.getDelayMs(), saved.getMaxAttempts());
    return task(queue, task, "task", Bounds.VALUE_CEILING_BYTES);
  }

  private static @Nullable Outcome purge(Command command) {
    if ((command.getResource() == null) == (command.getPrefix() == null)) {
      return invalid("PURGE needs either resource or prefix");
    }
    if (command.getResource() != null && command.getAfter() != null) {
      return invalid("PURGE takes after only with prefix");
    }
    // An unset variable in a script must not empty the namespace.
    return "".equals(command.getPrefix())
        ? invalid("the prefix of a purge must not be empty")
        : null;
  }

  private static @Nullable Outcome overValue(String label, @Nullable ByteBuffer value, int most) {
    return size(value) > most
        ? tooLarge(label + ".value must be at most " + most + " bytes")
        : null;
  }

  private static @Nullable Outcome overPayload(long bytes) {
    return bytes > MAX_PAYLOAD_BYTES
        ? tooLarge(
            "the changes and tasks of one command must have at most "
                + MAX_PAYLOAD_BYTES
                + " bytes of names and values, not "
                + bytes)
        : null;
  }

  private static int size(@Nullable ByteBuffer value) {
    return value == null ? 0 : value.remaining();
  }

  private static Outcome invalid(String message) {
    return Outcomes.refused(Code.INVALID, message);
  }

  private static Outcome tooLarge(String message) {
    return Outcomes.refused(Code.TOO_LARGE, message);
  }
}
