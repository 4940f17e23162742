package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Command;
import io.fencelog.avro.Request;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import java.util.ArrayList;
import java.util.List;

/**
 * The commands of one request. A batch never changes once it is sent, so that the coordinator
 * recognises a resend as a duplicate.
 */
final class Batch {
  /** The batch's number, which is unique within the transport and ends the reply's key. */
  final long number;

  final List<Pending> commands = new ArrayList<>();

  /** How much of the flow-control window this batch takes while it is unanswered. */
  long load;

  int sends;
  long acknowledgedAt;

  /** When to send it again, or {@code Long.MAX_VALUE} while it is on its way to the broker. */
  long resendAt = Long.MAX_VALUE;

  /** Whether it has one command, whose idempotency key and headers, if any, are the record's. */
  final boolean alone;

  Batch(long number, boolean alone) {
    this.alone = alone;
    this.number = number;
  }

  void add(Pending pending, long itsLoad) {
    commands.add(pending);
    load += itsLoad;
  }

  Request request() {
    var list = new ArrayList<Command>(commands.size());
    for (Pending pending : commands) {
      String key = alone ? null : pending.attemptKey();
      Command command = key == null ? pending.command : Commands.copy(pending.command);
      if (key != null) {
        command.setIdempotencyKey(key);
      }
      list.add(command);
    }
    Call call = commands.get(0).call;
    return new Request(list, call.principal(), call.authenticated());
  }
}
