package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;

/** The commands that write, delete and read entries. */
final class EntryCommands {
  private final Table<Entry> entries;

  EntryCommands(Table<Entry> entries) {
    this.entries = entries;
  }

  /** A write or a delete. The check of the token and the change are one step. */
  Outcome change(Command command, Resource resource, Step step) {
    Outcome refusal = resource.checkToken(command.getToken(), command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    String key = requireNonNullElse(command.getKey(), "");
    String row = State.key(resource.name, key);
    Entry old = entries.get(row);
    long visibleVersion = old == null || old.getValue() == null ? 0 : old.getVersion();
    if (command.getExpectedVersion() != null && command.getExpectedVersion() != visibleVersion) {
      Outcome conflict = Outcomes.refused(Code.VERSION_CONFLICT);
      conflict.setVersion(visibleVersion);
      return conflict;
    }
    boolean delete = command.getKind() == CommandKind.DELETE;
    if (delete && visibleVersion == 0) {
      return Outcomes.refused(Code.NOT_FOUND);
    }

    Lease lease = requireNonNull(resource.lease());
    // A transferred lease that has been written under is in use, so it can no longer be claimed.
    resource.stopAwaitingHolder(lease);
    long version = old == null ? 1 : old.getVersion() + 1;
    Write write = step.write();
    write.setKind(delete ? WriteKind.DELETED : WriteKind.WRITTEN);
    write.setResource(resource.name);
    write.setKey(key);
    write.setVersion(version);
    write.setValue(command.getValue());
    write.setToken(lease.getToken());
    write.setHolder(lease.getTerms().getHolder());
    write.setPrincipal(step.principal);
    write.setAuthenticated(step.authenticated);
    write.setInGrace(step.now >= lease.getDeadline());
    entries.put(
        row,
        new Entry(version, command.getValue(), lease.getToken(), step.position, write.getIndex()));

    Outcome outcome = Outcomes.of(delete ? OutcomeKind.DELETED : OutcomeKind.WRITTEN);
    outcome.setVersion(version);
    return outcome;
  }

  Outcome read(Command command, Step step) {
    Entry entry =
        entries.get(State.key(command.getResource(), requireNonNullElse(command.getKey(), "")));
    if (entry == null || entry.getValue() == null) {
      return Outcomes.refused(Code.NOT_FOUND);
    }
    if (!step.reserve(entry.getValue().remaining())) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    Outcome outcome = Outcomes.of(OutcomeKind.FOUND);
    outcome.setVersion(entry.getVersion());
    outcome.setValue(entry.getValue());
    outcome.setToken(entry.getToken());
    return outcome;
  }

  boolean exists(String resource, String key) {
    Entry entry = entries.get(State.key(resource, key));
    return entry != null && entry.getValue() != null;
  }
}
