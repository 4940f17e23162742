package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Submission;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.EntryCommands.Replaced;
import io.fencelog.state.Lease;
import io.fencelog.state.Task;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A commit: several changes under one token, with tasks to submit and the end of the lease. All is
 * checked before anything changes, so it takes effect whole or not at all.
 */
final class CommitCommand {
  private final Resources resources;
  private final SetCommands sets;
  private final EntryCommands entries;

  CommitCommand(Resources resources, SetCommands sets, EntryCommands entries) {
    this.resources = resources;
    this.sets = sets;
    this.entries = entries;
  }

  /** The resources that a commit names. */
  static List<String> resources(Command commit) {
    return commit.getResource() != null ? List.of(commit.getResource()) : commit.getResources();
  }

  /** The resource of one of a commit's changes. */
  static String resource(Command commit, EntryChange change) {
    return change.getResource() != null ? change.getResource() : resources(commit).get(0);
  }

  Outcome commit(Command command, Step step) {
    List<String> names = resources(command);
    Outcome refusal = sets.checkToken(names, command.getToken(), command.getHolder(), step);
    if (refusal != null) {
      return refusal;
    }
    Task task = command.getThen() == Ending.FINISH ? resources.tasks.running(names.get(0)) : null;
    if (command.getThen() == Ending.FINISH && task == null) {
      return Outcomes.refused(
          Code.INVALID, "only a lease that was acquired from a queue can finish a task");
    }
    List<EntryChange> changes = requireNonNullElse(command.getChanges(), List.of());
    Map<String, LiveLease> leases = new HashMap<>();
    for (String name : names) {
      leases.put(name, resources.with(name, step, resource -> resource.lease(command.getToken())));
    }
    List<Replaced> before = new ArrayList<>(changes.size());
    for (EntryChange change : changes) {
      String resource = resource(command, change);
      LiveLease lease = covering(resource, leases);
      if (lease == null) {
        return PayloadValidation.notCovered(before.size());
      }
      if (lease.claim().shared()) {
        return EntryCommands.sharedCannotWrite();
      }
      Replaced old = entries.replaced(resource, change.getKey());
      refusal = EntryCommands.conflict(old, change.getValue(), change.getExpectedVersion());
      if (refusal != null) {
        refusal.setChange(before.size());
        return Outcomes.about(resource, refusal);
      }
      before.add(old);
    }
    Submission submission = command.getSubmit();
    refusal = submission == null ? null : resources.tasks.overLimit(submission.getQueue());
    if (refusal != null) {
      return refusal;
    }

    Outcome outcome = Outcomes.of(OutcomeKind.COMMITTED);
    for (String name : names) {
      resources.with(name, step, resource -> resource.use(lease(command, resource)));
    }
    outcome.setVersions(write(command, changes, before, leases, step));
    if (submission != null) {
      resources.tasks.submit(submission.getQueue(), submission.getTasks(), outcome, step);
    }
    if (command.getThen() != null) {
      names.forEach(
          name -> resources.with(name, step, resource -> end(command, resource, task, step)));
    }
    return outcome;
  }

  /** Which of the commit's leases, by their resources, covers a name. */
  private static @Nullable LiveLease covering(String name, Map<String, LiveLease> leases) {
    LiveLease own = leases.get(name);
    return own != null
        ? own
        : Claim.ancestors(name).stream()
            .map(leases::get)
            .filter(lease -> lease != null && lease.claim().subtree())
            .findFirst()
            .orElse(null);
  }

  private List<Long> write(
      Command command,
      List<EntryChange> changes,
      List<Replaced> before,
      Map<String, LiveLease> leases,
      Step step) {
    List<Long> versions = new ArrayList<>(changes.size());
    for (EntryChange change : changes) {
      String resource = resource(command, change);
      Lease lease = requireNonNull(covering(resource, leases)).row();
      Replaced old = before.get(versions.size());
      Write write = entries.put(resource, change.getKey(), old, change.getValue(), lease, step);
      versions.add(write.getVersion());
      write.setLastInCommit(versions.size() == changes.size());
    }
    return versions;
  }

  private static LiveLease lease(Command checked, Resource resource) {
    return requireNonNull(resource.lease(checked.getToken()));
  }

  private Outcome end(Command command, Resource resource, @Nullable Task finished, Step step) {
    LiveLease lease = lease(command, resource);
    if (finished != null) {
      resources.tasks.finish(finished, lease, step);
    }
    return resource.release(lease, null, 0);
  }
}
