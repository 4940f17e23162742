package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.schemas.Protocol;
import io.fencelog.state.Block;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The commands that write, delete and read entries. */
final class EntryCommands {
  /**
   * What a change needs to know of the entry that it replaces. It leaves out the value, because a
   * small commit may replace a thousand large ones, which together would not fit the heap.
   *
   * @param version 0 if the entry was never written
   * @param exists false if it was never written, or was deleted
   */
  record Replaced(long version, boolean exists) {}

  private final State state;
  private final Table<Entry> entries;

  EntryCommands(State state) {
    this.state = state;
    this.entries = state.entries();
  }

  /**
   * A write or a delete. The check of the token and the change are one step.
   *
   * @param root the entry's resource, or the root of the subtree lease that covers it
   */
  Outcome change(Command command, Resource root, Step step) {
    Outcome refusal = root.checkToken(command.getToken(), command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    LiveLease lease = requireNonNull(root.lease(command.getToken()));
    if (lease.claim().shared()) {
      return sharedCannotWrite();
    }
    Replaced old = replaced(command.getResource(), command.getKey());
    ByteBuffer value = command.getValue();
    refusal = conflict(old, value, command.getExpectedVersion());
    if (refusal != null) {
      return refusal;
    }
    Write write =
        put(command.getResource(), command.getKey(), old, value, root.use(lease).row(), step);
    Outcome outcome = Outcomes.of(value == null ? OutcomeKind.DELETED : OutcomeKind.WRITTEN);
    outcome.setVersion(write.getVersion());
    return outcome;
  }

  static Outcome sharedCannotWrite() {
    return Outcomes.refused(Code.FORBIDDEN, "a shared lease cannot write");
  }

  Outcome read(Command command, Step step) {
    Entry entry = visible(command.getResource(), command.getKey());
    if (entry == null) {
      return Outcomes.refused(Code.NOT_FOUND);
    }
    if (!step.replyBudget.reserve(entry.getValue().remaining())) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    Outcome outcome = Outcomes.of(OutcomeKind.FOUND);
    outcome.setVersion(entry.getVersion());
    outcome.setValue(entry.getValue());
    outcome.setToken(entry.getToken());
    return outcome;
  }

  boolean exists(String resource, String key) {
    return visible(resource, key) != null;
  }

  Replaced replaced(String resource, @Nullable String key) {
    Entry row = get(resource, key);
    return row == null
        ? new Replaced(0, false)
        : new Replaced(row.getVersion(), row.getValue() != null);
  }

  /** An entry's row, which has no value if the entry was deleted. */
  private @Nullable Entry get(String resource, @Nullable String key) {
    return entries.get(State.key(resource, requireNonNullElse(key, "")));
  }

  /** Why an entry cannot be set to a value, or deleted if that is null. Null if it can. */
  static @Nullable Outcome conflict(
      Replaced old, @Nullable ByteBuffer value, @Nullable Long expectedVersion) {
    long visibleVersion = old.exists() ? old.version() : 0;
    if (expectedVersion != null && expectedVersion != visibleVersion) {
      Outcome conflict = Outcomes.refused(Code.VERSION_CONFLICT);
      conflict.setVersion(visibleVersion);
      return conflict;
    }
    return value == null && visibleVersion == 0 ? Outcomes.refused(Code.NOT_FOUND) : null;
  }

  /** Stores and publishes a change, under a lease whose token has been checked. */
  Write put(
      String resource,
      @Nullable String givenKey,
      Replaced old,
      @Nullable ByteBuffer value,
      Lease lease,
      Step step) {
    String key = requireNonNullElse(givenKey, "");
    long version = old.version() + 1;
    Write write = step.write(resource, key, version, value);
    write.setToken(lease.getToken());
    write.setHolder(lease.getTerms().getHolder());
    write.setPrincipal(step.principal);
    write.setAuthenticated(step.authenticated);
    write.setInGrace(step.now >= lease.getDeadline());
    entries.put(
        State.key(resource, key),
        new Entry(version, value, lease.getToken(), step.position, write.getIndex()));
    return write;
  }

  /**
   * Removes as many of a resource's entries as the step may, and publishes their deletes. Returns
   * whether none is left. Otherwise the purge notes where to go on, so that the next scan need not
   * step over the store's tombstones.
   */
  boolean purgeSome(String resource, Block purge, Step step) {
    String prefix = State.key(resource, "");
    List<String> rows = new ArrayList<>();
    boolean[] done = {true};
    entries.scan(
        prefix,
        prefix + purge.getResumeAt(),
        (row, entry) -> {
          String key = row.substring(prefix.length());
          if (!step.rows.takeRow(entry.getValue())) {
            purge.setResumeAt(key);
            done[0] = false;
            return false;
          }
          if (entry.getValue() != null) {
            Write write = step.write(resource, key, entry.getVersion() + 1, null);
            write.setToken(purge.getToken());
            write.setHolder(Protocol.PURGE_HOLDER);
            write.setPrincipal(purge.getPrincipal());
            write.setAuthenticated(purge.getAuthenticated());
          }
          return rows.add(row);
        });
    rows.forEach(entries::delete);
    return done[0];
  }

  /**
   * The first resource with a prefix that sorts after a name and has entries, even deleted ones.
   */
  @Nullable String resourceAfter(String prefix, String name) {
    return firstResource(prefix, name + (char) (State.SEPARATOR + 1));
  }

  boolean hasAny(String resource) {
    return firstResource(State.key(resource, ""), "") != null;
  }

  private @Nullable String firstResource(String prefix, String from) {
    List<String> first = new ArrayList<>(1);
    entries.scanEncoded(
        prefix, from, (key, row) -> !first.add(key.substring(0, key.indexOf(State.SEPARATOR))));
    return first.isEmpty() ? null : first.get(0);
  }

  /** Whether a resource's remaining entries belong to a purge, and so no longer count. */
  static boolean isBeingPurged(State state, String resource) {
    Block block = state.blocks().get(resource);
    return block != null && block.getPurging();
  }

  private @Nullable Entry visible(String resource, @Nullable String key) {
    Entry entry = get(resource, key);
    return entry == null || entry.getValue() == null || isBeingPurged(state, resource)
        ? null
        : entry;
  }
}
