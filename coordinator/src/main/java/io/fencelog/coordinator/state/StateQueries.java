package io.fencelog.coordinator.state;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.rules.TaskReader;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Progress;
import io.fencelog.state.QueueHead;
import io.fencelog.state.Restore;
import io.fencelog.state.Task;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * How everything but the rules reads a state, whether an instance's copy or a replay's. Readers
 * therefore need not know which tables there are, or how their keys are made.
 */
public final class StateQueries {
  private final State state;

  public StateQueries(Store store) {
    state = State.in(store);
  }

  public @Nullable Genesis genesis() {
    return state.genesis().get(State.ONLY);
  }

  public @Nullable Progress progress() {
    return state.progress().get(State.ONLY);
  }

  /** Whether a restore has begun and has not yet opened the namespace. */
  public boolean isBeingRestored() {
    Restore restore = state.restore().get(State.ONLY);
    return restore != null && !restore.getOpen();
  }

  /** The time on the log's clock before which a restored namespace grants nothing, or 0. */
  public long quarantinedUntil() {
    Restore restore = state.restore().get(State.ONLY);
    return restore == null ? 0 : restore.getQuarantinedUntil();
  }

  /** The texts of the schemas that the log has bound, by id. */
  public Map<Integer, String> schemas() {
    Map<Integer, String> texts = new TreeMap<>();
    state.bindings().forEach((id, row) -> texts.put(Integer.valueOf(id), row.getText()));
    return texts;
  }

  /** The live lease whose row has this {@link Claim#key key}. A plain lease's is its resource. */
  public @Nullable Lease lease(String key) {
    return state.leases().get(key);
  }

  /** The live leases, by resource. A resource may have several, if they are shared. */
  public Selection<Lease> leases() {
    return new Selection<>(state.leases(), "", "");
  }

  /** The leases that were taken on this very name. */
  public Selection<Lease> leasesOn(String resource) {
    return leases().of(List.of(resource), List.of());
  }

  /**
   * The leases that cover a name, outermost first, and then those under some prefixes.
   *
   * @param beneath prefixes within the name's subtree, as for {@link Selection#under}
   */
  public Selection<Lease> leasesCovering(String resource, List<String> beneath) {
    return covering(leases(), resource, beneath);
  }

  private static <T extends SpecificRecordBase> Selection<T> covering(
      Selection<T> all, String resource, List<String> beneath) {
    List<String> names = new ArrayList<>(Claim.ancestors(resource));
    names.add(resource);
    return all.of(names, beneath)
        .where(row -> row.resource().startsWith(resource) || row.claim().subtree());
  }

  /** Of a resource's leases that have ended, the one that was granted last. */
  public @Nullable EndedLease endedLease(String resource) {
    return state.ended().get(resource);
  }

  public Selection<EndedLease> endedLeases() {
    return new Selection<>(state.ended(), "", "");
  }

  public @Nullable Waiter waiter(String resource, String principal, String ticket) {
    return state.waiters().get(State.key(resource, State.key(principal, ticket)));
  }

  /** The waiter whose row has this cursor. */
  public @Nullable Waiter waiter(String cursor) {
    return state.waiters().get(cursor);
  }

  public Selection<Waiter> waiters() {
    return new Selection<>(state.waiters(), "", "");
  }

  /** What the waiters that are shared, a subtree or a set wait for, under their own cursors. */
  public Selection<Wanted> wanted() {
    return new Selection<>(state.waitTargets(), "", "");
  }

  /**
   * Counts the waiters that name each of these resources, alone or in a set, up to a positive
   * maximum. A set is stored under only one of its names, so each call reads all of {@link
   * #wanted}.
   */
  public Map<String, Integer> countWaiters(Collection<String> resources, int max) {
    Map<String, Integer> counts = new HashMap<>();
    for (String resource : resources) {
      counts.computeIfAbsent(resource, name -> waiters().of(List.of(name), List.of()).count(max));
    }
    wanted()
        .forEach(
            row -> {
              for (String member : row.value().getResources()) {
                if (!member.equals(row.resource())) {
                  counts.computeIfPresent(member, (name, count) -> Math.min(count + 1, max));
                }
              }
            });
    return counts;
  }

  /** The cool-down or purge whose row has this key. A purge's is its resource. */
  public @Nullable Block block(String key) {
    return state.blocks().get(key);
  }

  /** The cool-downs that cover a name, outermost first, and its purge if that is under way. */
  public Selection<Block> blocksCovering(String resource) {
    return covering(blocks(), resource, List.of());
  }

  /** Whether a resource's remaining entries belong to a purge, and so no longer count. */
  public boolean isBeingPurged(String resource) {
    Block block = block(resource);
    return block != null && block.getPurging();
  }

  public Selection<Block> blocks() {
    return new Selection<>(state.blocks(), "", "");
  }

  /** The queues that have tasks. A row's cursor is the queue's name. */
  public Selection<QueueHead> queues() {
    return new Selection<>(state.queues(), "", "");
  }

  public @Nullable QueueHead queue(String name) {
    return state.queues().get(name);
  }

  public boolean hasTasks(String queue) {
    return state.queues().get(queue) != null;
  }

  /** A task's row. While it is running, the row's holder is that of the attempt before. */
  public @Nullable Task task(String resource) {
    return state.tasks().get(resource);
  }

  public TaskReader tasks() {
    return new TaskReader(state);
  }

  public @Nullable Waiter taskWaiter(String queue, String principal, String ticket) {
    return state.taskWaiters().get(State.key(queue, State.key(principal, ticket)));
  }

  /** The workers that wait for a task. A row's resource is the name of their queue. */
  public Selection<Waiter> taskWaiters() {
    return new Selection<>(state.taskWaiters(), "", "");
  }

  public Selection<Waiter> taskWaiters(String queue) {
    return taskWaiters().of(List.of(queue), List.of());
  }

  /** An entry. One that was deleted is still there, with its version and no value. */
  public @Nullable Entry entry(String resource, String key) {
    return state.entries().get(State.key(resource, key));
  }

  public Selection<Entry> entries() {
    return new Selection<>(state.entries(), "", "");
  }

  /** A resource's entries, from a key on. */
  public Selection<Entry> entries(String resource, String fromKey) {
    return new Selection<>(state.entries(), State.key(resource, ""), State.key(resource, fromKey));
  }
}
