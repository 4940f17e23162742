package io.fencelog.coordinator.tools.history;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.tools.history.Coverage.Point;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes a command and its outcome, for those that leave no event or write to tell of them. */
final class CommandRows {
  private CommandRows() {}

  /** The row, without its sender. It has no value that was read. */
  static ObjectNode of(Command command, Outcome outcome, Point at, Filter filter) {
    boolean named = command.getResource() != null || command.getResources() != null;
    boolean lists = command.getKind() == CommandKind.LIST_LEASES;
    return HistoryJson.start(
            kind(outcome), subject(command, outcome, filter), at.position(), at.time())
        .put("resourceCount", command.getResources() == null ? null : command.getResources().size())
        .put("command", command.getKind().name())
        .put("key", key(command, outcome))
        .put("code", Objects.toString(outcome.getCode(), null))
        .put("version", outcome.getKind() == OutcomeKind.FOUND ? outcome.getVersion() : null)
        .put("token", token(command, outcome))
        .put("holder", lists ? null : command.getHolder())
        .put("cause", isRefusal(outcome) ? Objects.toString(outcome.getCause(), null) : null)
        .put("reason", command.getReason())
        .put("message", outcome.getMessage())
        .put("shared", flag(command.getShared()))
        .put("subtree", named ? flag(command.getSubtree()) : null)
        .removeNulls();
  }

  /** Whether a command is about any name that a filter covers. */
  static boolean isCovered(Command command, Outcome outcome, Filter filter) {
    boolean subtree = flag(command.getSubtree()) != null;
    String start = start(command);
    return filter.coversNamespace()
        || (start != null && filter.overlaps(start))
        || names(command, outcome).anyMatch(name -> filter.covers(name, subtree));
  }

  private static String kind(Outcome outcome) {
    return switch (outcome.getKind()) {
      case FOUND -> "READ";
      // Without an event, the lease was there already: an acquire was repeated, or took one up.
      case GRANTED -> "RENEWED";
      case RELEASED, REVOKED, COMMITTED, SUBMITTED, PURGED -> "UNCHANGED";
      default -> outcome.getKind().name();
    };
  }

  /** The name at fault, or else the command's own. Of a list, it is the first that is asked for. */
  private static @Nullable String subject(Command command, Outcome outcome, Filter filter) {
    boolean subtree = flag(command.getSubtree()) != null;
    String start = start(command);
    return names(command, outcome)
        .filter(name -> filter.covers(name, subtree))
        .findFirst()
        .or(() -> names(command, outcome).findFirst())
        .orElse(start);
  }

  private static Stream<String> names(Command command, Outcome outcome) {
    return Stream.of(
            Stream.of(outcome.getResource(), command.getResource()),
            requireNonNullElse(command.getResources(), List.<String>of()).stream(),
            requireNonNullElse(command.getChanges(), List.<EntryChange>of()).stream()
                .map(EntryChange::getResource))
        .flatMap(names -> names)
        .filter(Objects::nonNull);
  }

  /** What all the names that a command is about start with, if it does not list them. */
  private static @Nullable String start(Command command) {
    if (command.getQueue() != null) {
      return command.getQueue() + '/';
    }
    if (command.getSubmit() != null) {
      return command.getSubmit().getQueue() + '/';
    }
    boolean lists =
        command.getKind() == CommandKind.LIST_ENTRIES
            || (command.getKind() == CommandKind.LIST_LEASES && command.getResource() == null);
    return lists ? requireNonNullElse(command.getPrefix(), "") : command.getPrefix();
  }

  private static @Nullable String key(Command command, Outcome outcome) {
    if (outcome.getChange() != null) {
      return requireNonNullElse(command.getChanges().get(outcome.getChange()).getKey(), "");
    }
    return switch (command.getKind()) {
      case WRITE, DELETE, READ, RESTORE_ENTRY -> requireNonNullElse(command.getKey(), "");
      default -> command.getKey();
    };
  }

  /** The token that the command carried, or that it was given. A read's is somebody else's. */
  private static @Nullable Long token(Command command, Outcome outcome) {
    Long carried = command.getToken() != null ? command.getToken() : command.getIfToken();
    return switch (outcome.getKind()) {
      case GRANTED, RENEWED, RELEASED -> outcome.getToken();
      default -> carried;
    };
  }

  private static boolean isRefusal(Outcome outcome) {
    return outcome.getKind() == OutcomeKind.REFUSED;
  }

  private static @Nullable Boolean flag(@Nullable Boolean value) {
    return (value != null && value) ? value : null;
  }
}
