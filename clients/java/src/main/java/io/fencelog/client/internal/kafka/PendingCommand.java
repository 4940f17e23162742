package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Request;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.CommandCheck;
import io.fencelog.client.internal.Commands;
import io.fencelog.schemas.CommandShape;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A command that awaits its answer. */
final class PendingCommand {
  /**
   * A fixed cost for each command, on top of its text and value, so that a limit in bytes also
   * limits the number of commands.
   */
  private static final int OVERHEAD_BYTES = 512;

  /**
   * A fixed cost for each item of a list, which keeps a batch under the decoder's limit on array
   * items.
   */
  private static final int ITEM_BYTES = 48;

  /** What a page of a list or of a purge counts as, in commands. */
  private static final int ROWS_IN_A_SCAN = 256;

  final CompletableFuture<Answer> answer = new CompletableFuture<>();
  final Command command;
  final Call call;
  final long deadline;

  /** Headers for the command's record, which it then has to itself. */
  final Map<String, byte[]> headers;

  /** The oldest rule version that can take the command. */
  final RuleVersion needs;

  /** Set if the command cannot be encoded faithfully, or would get its whole request refused. */
  final @Nullable Answer refusal;

  final long bytes;
  private final int items;

  /** How many times the command has been answered with TRY_AGAIN. */
  int attempt;

  PendingCommand(Command command, Call call, long now) {
    this(command, call, Map.of(), now);
  }

  PendingCommand(Command command, Call call, Map<String, byte[]> headers, long now) {
    this.headers = headers;
    needs = WireSchema.REQUEST.oldestFor(new Request(List.of(command), "", false)).since();
    this.command = command;
    this.call = call;
    boolean tooLong = call.timeout().compareTo(Call.MAX_TIMEOUT) > 0;
    deadline = now + (tooLong ? Call.MAX_TIMEOUT : call.timeout()).toNanos();
    var check = new CommandCheck(command, call);
    refusal = check.refusal();
    items = check.items();
    bytes = OVERHEAD_BYTES + check.bytes() + (long) ITEM_BYTES * items;
  }

  /**
   * Whether the command needs a request to itself in a log at this version. From version 2, an
   * idempotency key travels on its command. A keyed INSPECT still goes alone, because it is how a
   * caller learns a position that no later command shares.
   */
  boolean goesAlone(RuleVersion version) {
    boolean keyIsRequestId =
        call.idempotencyKey() != null
            && (version == RuleVersion.V1
                || command.getKind() == CommandKind.INSPECT
                || !CommandShape.of(command.getKind()).optional().contains("idempotencyKey"));
    return keyIsRequestId || !headers.isEmpty() || !version.isAtLeast(needs);
  }

  /** The names on which the command asks for a shared lease. */
  List<String> sharedNames() {
    return Boolean.TRUE.equals(command.getShared()) ? Commands.resources(command) : List.of();
  }

  boolean isRenewal() {
    return command.getKind() == CommandKind.RENEW;
  }

  /**
   * Whether this is a release by token, which may be sent out of order. A release by ticket
   * withdraws an acquire, so it must not overtake that acquire.
   */
  boolean isReleaseByToken() {
    return command.getKind() == CommandKind.RELEASE && command.getTicket() == null;
  }

  /**
   * The command's share of the flow-control window. Each item of a list counts as a command,
   * because the rules take as long over it.
   */
  long load() {
    boolean scans = command.getLimit() != null || command.getPrefix() != null;
    return bytes + (long) OVERHEAD_BYTES * (scans ? ROWS_IN_A_SCAN : items);
  }

  @Nullable String attemptKey() {
    return call.keyForAttempt(attempt);
  }
}
