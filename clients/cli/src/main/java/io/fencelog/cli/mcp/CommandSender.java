package io.fencelog.cli.mcp;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Transport;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Sends the tools' commands, and turns what goes wrong into a {@link ToolError}. */
record CommandSender(Transport transport, Call call) {
  /** Returns the answer, which may be a refusal. The advice is for when there is none. */
  Answer ask(Command command, String advice) throws InterruptedException {
    return await(transport.send(command, call), advice);
  }

  static Answer await(Future<Answer> answer, String advice) throws InterruptedException {
    try {
      return answer.get();
    } catch (ExecutionException e) {
      throw ToolError.unanswered(e, advice);
    }
  }

  /** Returns the outcome, or reports a refusal after the words {@code otherwise}. */
  static Outcome accepted(Command command, Answer answer, String otherwise) {
    if (answer.refused()) {
      throw new ToolError(otherwise + ": " + Refusals.explain(command, answer.outcome()) + ".");
    }
    return answer.outcome();
  }
}
