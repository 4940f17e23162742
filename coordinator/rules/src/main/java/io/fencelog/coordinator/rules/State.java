package io.fencelog.coordinator.rules;

import io.fencelog.avro.Genesis;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Codec;
import io.fencelog.state.Binding;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Memory;
import io.fencelog.state.Progress;
import io.fencelog.state.QueueHead;
import io.fencelog.state.Restore;
import io.fencelog.state.Task;
import io.fencelog.state.TaskPlace;
import io.fencelog.state.TaskValue;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.Optional;

/**
 * All that the rules know, as tables. Anyone may read them; only the rules write. Each waiter,
 * entry and remembered reply is a row of its own, so that no row outgrows a Kafka record.
 *
 * @param genesis the log's identity and its current settings, under {@link #ONLY}
 * @param progress the last record applied, under {@link #ONLY}
 * @param restore under {@link #ONLY}, if the namespace was restored
 * @param quotas under {@link #ONLY}, if they have been changed
 * @param versions the last settings of each earlier rule version, by its number
 * @param bindings by schema id
 * @param leases by {@link Claim#key}
 * @param ended by resource
 * @param endedSubtrees the last exclusive subtree lease to have ended, by resource
 * @param waiters by resource, principal and ticket. A set waits under the least of its names
 * @param waitTargets under the same key as its waiter
 * @param entries by resource and key
 * @param blocks the cool-downs, and the purges that are under way, by {@link Claim#key}
 * @param queues by name
 * @param tasks by resource
 * @param taskValues by resource, unless the value is empty
 * @param places by queue, state and place
 * @param taskWaiters by queue, principal and ticket
 * @param requests by period, principal and request id
 * @param tickets those that are spent, by period, resource, principal and ticket
 */
public record State(
    Table<Genesis> genesis,
    Table<Progress> progress,
    Table<Restore> restore,
    Table<Quotas> quotas,
    Table<Settings> versions,
    Table<Binding> bindings,
    Table<Lease> leases,
    Table<EndedLease> ended,
    Table<EndedLease> endedSubtrees,
    Table<Waiter> waiters,
    Table<Wanted> waitTargets,
    Table<Entry> entries,
    Table<Block> blocks,
    Table<QueueHead> queues,
    Table<Task> tasks,
    Table<TaskValue> taskValues,
    Table<TaskPlace> places,
    Table<Waiter> taskWaiters,
    Table<Memory> requests,
    Table<Memory> tickets) {
  /** The key in a table that has one row. */
  public static final String ONLY = "";

  /** Joins the names in a key. It cannot occur in a name, and sorts before all that can. */
  public static final char SEPARATOR = '\t';

  private static final Codec<Progress> PROGRESS =
      new Codec<>(Progress.getClassSchema(), Progress::customEncode);
  private static final Codec<Genesis> GENESIS =
      new Codec<>(Genesis.getClassSchema(), Genesis::customEncode);
  private static final Codec<Restore> RESTORE =
      new Codec<>(Restore.getClassSchema(), Restore::customEncode);
  private static final Codec<Quotas> QUOTAS =
      new Codec<>(Quotas.getClassSchema(), Quotas::customEncode);
  private static final Codec<Binding> BINDING =
      new Codec<>(Binding.getClassSchema(), Binding::customEncode);
  private static final Codec<Lease> LEASE =
      new Codec<>(Lease.getClassSchema(), Lease::customEncode);
  private static final Codec<EndedLease> ENDED_LEASE =
      new Codec<>(EndedLease.getClassSchema(), EndedLease::customEncode);
  private static final Codec<Waiter> WAITER =
      new Codec<>(Waiter.getClassSchema(), Waiter::customEncode);
  private static final Codec<Wanted> WAIT_TARGET =
      new Codec<>(Wanted.getClassSchema(), Wanted::customEncode);
  private static final Codec<Entry> ENTRY =
      new Codec<>(Entry.getClassSchema(), Entry::customEncode);
  private static final Codec<Block> BLOCK =
      new Codec<>(Block.getClassSchema(), Block::customEncode);
  private static final Codec<QueueHead> QUEUE_HEAD =
      new Codec<>(QueueHead.getClassSchema(), QueueHead::customEncode);
  private static final Codec<Task> TASK = new Codec<>(Task.getClassSchema(), Task::customEncode);
  private static final Codec<TaskValue> TASK_VALUE =
      new Codec<>(TaskValue.getClassSchema(), TaskValue::customEncode);
  private static final Codec<TaskPlace> TASK_PLACE =
      new Codec<>(TaskPlace.getClassSchema(), TaskPlace::customEncode);
  private static final Codec<Memory> MEMORY =
      new Codec<>(Memory.getClassSchema(), Memory::customEncode);

  /** The tables in a store. Keys that do not start with a capital letter are left to its owner. */
  public static State in(Store store) {
    return new State(
        new Table<>(store, 'G', GENESIS),
        new Table<>(store, 'P', PROGRESS),
        new Table<>(store, 'R', RESTORE),
        new Table<>(store, 'Q', QUOTAS),
        new Table<>(store, 'V', Configuration.SETTINGS),
        new Table<>(store, 'B', BINDING),
        new Table<>(store, 'L', LEASE),
        new Table<>(store, 'X', ENDED_LEASE),
        new Table<>(store, 'Y', ENDED_LEASE),
        new Table<>(store, 'W', WAITER),
        new Table<>(store, 'D', WAIT_TARGET),
        new Table<>(store, 'E', ENTRY),
        new Table<>(store, 'C', BLOCK),
        new Table<>(store, 'H', QUEUE_HEAD),
        new Table<>(store, 'K', TASK),
        new Table<>(store, 'U', TASK_VALUE),
        new Table<>(store, 'I', TASK_PLACE),
        new Table<>(store, 'A', WAITER),
        new Table<>(store, 'M', MEMORY),
        new Table<>(store, 'T', MEMORY));
  }

  /** Decodes a raw row if it is the progress row, which is the last row that each step writes. */
  public static Optional<Progress> progressIn(byte[] key, byte[] value) {
    return isProgress(key) ? Optional.of(PROGRESS.decode(value)) : Optional.empty();
  }

  public static boolean isProgress(byte[] key) {
    return key.length == 1 && key[0] == 'P';
  }

  /** The key made of two names. */
  public static String key(String first, String second) {
    return first + SEPARATOR + second;
  }
}
