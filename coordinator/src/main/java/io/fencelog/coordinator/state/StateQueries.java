package io.fencelog.coordinator.state;

import io.fencelog.avro.Genesis;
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
import java.util.Map;
import java.util.TreeMap;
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

  /** The texts of the schemas that the log has bound, by id. */
  public Map<Integer, String> schemas() {
    Map<Integer, String> texts = new TreeMap<>();
    state.bindings().forEach((id, row) -> texts.put(Integer.valueOf(id), row.getText()));
    return texts;
  }

  public @Nullable Lease lease(String resource) {
    return state.leases().get(resource);
  }

  /** The live leases. A lease's cursor is its resource. */
  public Selection<Lease> leases() {
    return new Selection<>(state.leases(), "", "");
  }

  /** The last of a resource's leases to have ended. */
  public @Nullable EndedLease endedLease(String resource) {
    return state.ended().get(resource);
  }

  public Selection<EndedLease> endedLeases() {
    return new Selection<>(state.ended(), "", "");
  }

  public @Nullable Waiter waiter(String resource, String principal, String ticket) {
    return state.waiters().get(State.key(resource, State.key(principal, ticket)));
  }

  public Selection<Waiter> waiters() {
    return new Selection<>(state.waiters(), "", "");
  }

  /** A resource's waiters, by principal and ticket rather than by arrival. */
  public Selection<Waiter> waiters(String resource) {
    return new Selection<>(state.waiters(), State.key(resource, ""), "");
  }

  /** A resource's cool-down, or its purge if that is under way. */
  public @Nullable Block block(String resource) {
    return state.blocks().get(resource);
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
