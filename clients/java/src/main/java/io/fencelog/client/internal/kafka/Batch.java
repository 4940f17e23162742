package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Command;
import io.fencelog.avro.Request;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.schemas.RuleVersion;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The commands of one request. A batch never changes once it is sent, so that the coordinator
 * recognises a resend as a duplicate.
 */
final class Batch {
  /** The batch's number, which is unique within the transport and ends the reply's key. */
  final long number;

  final List<PendingCommand> commands = new ArrayList<>();

  /** How much of the flow-control window this batch takes while it is unanswered. */
  long load;

  /** The {@link System#nanoTime} at which the sender first took it up. */
  long firstTriedAt;

  int sends;
  long acknowledgedAt;

  /** When to send it again, or {@code Long.MAX_VALUE} while it is on its way to the broker. */
  long resendAt = Long.MAX_VALUE;

  /** Whether it has one command, whose idempotency key and headers, if any, are the record's. */
  final boolean alone;

  /** The log's rule version when the batch was made. A resend goes by it too. */
  private final RuleVersion version;

  /** The names on which its commands ask for shared leases. */
  private final Set<String> shared = new HashSet<>();

  Batch(long number, boolean alone, RuleVersion version) {
    this.version = version;
    this.alone = alone;
    this.number = number;
  }

  void add(PendingCommand pending, long itsLoad) {
    commands.add(pending);
    load += itsLoad;
    shared.addAll(pending.sharedNames());
  }

  /**
   * Whether the command asks for a shared lease on a name that this batch asks for too. A request
   * grants a name once, so of N such commands all but one would be sent again, up to N times.
   */
  boolean competesWith(PendingCommand pending) {
    return pending.sharedNames().stream().anyMatch(shared::contains);
  }

  Request request() {
    var list = new ArrayList<Command>(commands.size());
    for (PendingCommand pending : commands) {
      String key = alone ? null : pending.attemptKey();
      Command command = key == null ? pending.command : Commands.copy(pending.command);
      if (key != null) {
        command.setIdempotencyKey(key);
      }
      list.add(Commands.forVersion(command, version));
    }
    Call call = commands.get(0).call;
    return new Request(list, call.principal(), call.authenticated());
  }
}
