package io.fencelog.coordinator.tools.backup;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * What a restore carries over from a state: each resource's highest token, and each entry.
 * SalvageTest says what becomes of every table, and fails for one that it does not know.
 */
final class Salvage {
  private final StateQueries state;
  private long resources;
  private long liveLeases;
  private long longestTermMs;
  private long entries;
  private long deleted;
  private long waiters;

  Salvage(StateQueries state) {
    this.state = state;
    forEach(this::count);
    state.waiters().forEach(row -> waiters++);
    state
        .leases()
        .forEach(
            row -> {
              Terms terms = row.value().getTerms();
              longestTermMs = Math.max(longestTermMs, terms.getTtlMs() + terms.getGraceMs());
            });
  }

  private void count(Command command) {
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      resources++;
      liveLeases += command.getHolder() == null ? 0 : 1;
    } else if (command.getValue() == null) {
      deleted++;
    } else {
      entries++;
    }
  }

  /** Visits the commands that restore these tokens and entries into a new log. */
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
              visitor.accept(command);
            });
    state
        .endedLeases()
        .where(row -> state.lease(row.resource()) == null)
        .forEach(
            row ->
                visitor.accept(
                    command(CommandKind.RESTORE_TOKEN, row.resource(), row.value().getToken())));
    state
        .entries()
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
  }

  /** Whether a restored state already has what one of the commands puts there. */
  static boolean isApplied(Command command, StateQueries restored) {
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      EndedLease ended = restored.endedLease(command.getResource());
      return ended != null && command.getToken().equals(ended.getToken());
    }
    Entry entry = restored.entry(command.getResource(), command.getKey());
    return entry != null
        && command.getToken().equals(entry.getToken())
        && command.getVersion().equals(entry.getVersion())
        && Objects.equals(command.getValue(), entry.getValue());
  }

  /** How many of the commands a restored state lacks, or empty if it has data from elsewhere. */
  OptionalLong missingFrom(StateQueries restored) {
    long held = new Salvage(restored).commands();
    var applied = new AtomicLong();
    if (held > 0) {
      forEach(command -> applied.addAndGet(isApplied(command, restored) ? 1 : 0));
    }
    return applied.get() == held ? OptionalLong.of(commands() - held) : OptionalLong.empty();
  }

  private static Command command(CommandKind kind, String resource, long token) {
    Command command = Commands.of(kind, resource);
    command.setToken(token);
    return command;
  }

  long commands() {
    return resources + entries + deleted;
  }

  /** The longest TTL with its grace among the live leases, or 0. */
  long longestTermMs() {
    return longestTermMs;
  }

  List<String> lines() {
    return List.of(
        "Kept:    %s entries, the versions of %s deleted ones, and the highest tokens of %s resources"
            .formatted(entries, deleted, resources),
        "Ended:   %s leases and %s waiters that were live then".formatted(liveLeases, waiters));
  }
}
