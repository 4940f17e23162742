package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import java.util.List;

/** A command that took effect, with its answer. */
record AppliedCommand(Command command, Outcome outcome, String principal) {
  /** The resources that the command affected: the one that was chosen, or all that were named. */
  List<String> resources() {
    if (outcome.getResource() != null) {
      return List.of(outcome.getResource());
    }
    return command.getResource() != null
        ? List.of(command.getResource())
        : requireNonNullElse(command.getResources(), List.of());
  }

  /**
   * The resources on which a release, revoke or commit has certainly ended the lease. A release of
   * a list by ticket ends only that ticket's leases, and other listed resources may stay live under
   * the same token.
   */
  List<String> ended() {
    return switch (outcome.getKind()) {
      case RELEASED, REVOKED ->
          command.getResources() == null || command.getTicket() == null ? resources() : List.of();
      case COMMITTED -> command.getThen() == null ? List.of() : resources();
      default -> List.of();
    };
  }

  /** The token of the lease that the command was about. */
  long token() {
    return outcome.getToken() != null ? outcome.getToken() : command.getToken();
  }
}
