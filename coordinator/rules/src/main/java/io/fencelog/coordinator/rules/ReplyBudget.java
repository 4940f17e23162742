package io.fencelog.coordinator.rules;

import io.fencelog.avro.Command;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.Outcome;
import io.fencelog.schemas.Protocol;
import java.util.List;

/**
 * How many more bytes and array items a reply may have. A reply that outgrew a Kafka record, or had
 * more array items than a client decodes, would never arrive. All that follows from the request
 * alone is set aside at the start, and the values and pages that are read share the rest.
 */
final class ReplyBudget {
  /** A little under Kafka's default limit on a record. */
  private static final int MAX_BYTES = 1_000_000;

  private static final int MAX_ITEMS = 10_000;

  /** The largest encoded size of an outcome without its value: one name and a few numbers. */
  private static final int MAX_OUTCOME_BYTES = 620;

  private static final int MAX_LONG_BYTES = 10;

  private int bytes = MAX_BYTES;
  private int items = MAX_ITEMS;

  ReplyBudget(List<Command> commands) {
    for (Command command : commands) {
      bytes -= Validation.hasOneResource(command) ? MAX_OUTCOME_BYTES : 2 * MAX_OUTCOME_BYTES;
      items--;
      if (command.getChanges() != null) {
        bytes -= MAX_LONG_BYTES * command.getChanges().size();
        items -= command.getChanges().size();
      }
      for (NewTask task : PayloadValidation.tasks(command)) {
        // A longer id is refused, and so is not repeated in the reply.
        bytes -= Math.min(Validation.bytes(task.getId()), Protocol.MAX_NAME_BYTES) + 2;
        items--;
      }
    }
  }

  boolean isOverdrawn() {
    return bytes < 0;
  }

  boolean fits(int size) {
    return size <= bytes;
  }

  /** Takes room for a value, if there is enough. */
  boolean reserve(int size) {
    if (!fits(size)) {
      return false;
    }
    bytes -= size;
    return true;
  }

  /**
   * Takes room for an outcome's second name, or leaves that out. The holder then goes too, since a
   * server decides by that name whether a caller may know the holder.
   */
  Outcome fit(Outcome outcome) {
    if (outcome.getBlockedBy() != null && !reserve(Validation.bytes(outcome.getBlockedBy()))) {
      outcome.setBlockedBy(null);
      outcome.setHolder("(the holder of another name)");
    }
    return outcome;
  }

  /** Takes room for an item of a page, if there is enough. */
  boolean reserveItem(int size) {
    if (items <= 0 || !reserve(size)) {
      return false;
    }
    items--;
    return true;
  }
}
