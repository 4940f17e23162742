package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Entry;
import io.fencelog.state.Restore;

/**
 * Handles the commands with which a restored log begins. The backup's contents arrive as commands,
 * so that the new log alone explains every later decision. No lease or entry command is served
 * until OPEN, so an interrupted restore cannot be mistaken for a complete one.
 */
final class RestoreCommands {
  private final State state;
  private Restore restore;

  RestoreCommands(State state) {
    this.state = state;
    this.restore = requireNonNullElse(state.restore().get(State.ONLY), new Restore(true, 0L));
  }

  void begin(Genesis genesis) {
    if (genesis.getBase() != 0) {
      save(new Restore(false, 0L));
    }
  }

  boolean isOpen() {
    return restore.getOpen();
  }

  long quarantinedUntil() {
    return restore.getQuarantinedUntil();
  }

  Outcome run(Command command, Step step, Genesis genesis, Tasks tasks, EndedLeases ended) {
    if (isOpen()) {
      return Outcomes.refused(Code.INVALID, "the namespace is not being restored");
    }
    if (command.getKind() == CommandKind.OPEN) {
      long waitMs = requireNonNullElse(command.getWaitMs(), 0L);
      save(new Restore(true, step.now + Math.min(waitMs, Bounds.DURATION_CEILING_MS)));
    } else if (command.getKind() == CommandKind.RESTORE_TASK) {
      tasks.restore(command.getQueue(), command.getTask(), step);
    } else if (command.getToken() >= genesis.getBase()) {
      return Outcomes.refused(Code.INVALID, "a restored token must be below the base");
    } else if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      restoreToken(command, ended, step);
    } else {
      state
          .entries()
          .put(
              State.key(command.getResource(), requireNonNullElse(command.getKey(), "")),
              new Entry(
                  command.getVersion(), command.getValue(), command.getToken(), step.position, 0));
    }
    return Outcomes.of(OutcomeKind.APPLIED);
  }

  /** Restores a highest token. The command names a holder if the lease was live in the backup. */
  private static void restoreToken(Command command, EndedLeases ended, Step step) {
    Claim claim = Claim.of(command, command.getResource());
    ended.addRestored(claim, command.getToken(), step);
    if (command.getHolder() != null) {
      Event event = step.event(EventKind.EXPIRED);
      event.setResource(command.getResource());
      event.setToken(command.getToken());
      event.setHolder(command.getHolder());
      event.setPrincipal(command.getPrincipal());
      event.setCause(Cause.RESTORED);
      event.setShared(Outcomes.flag(claim.shared()));
      event.setSubtree(Outcomes.flag(claim.subtree()));
    }
  }

  private void save(Restore next) {
    restore = next;
    state.restore().put(State.ONLY, next);
  }
}
