package io.fencelog.coordinator.rules;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes a retry take effect only once. It keeps a digest of each request and its reply for the
 * length of the retry window, so that a retry gets the first reply, and a different request under
 * the same id is refused.
 *
 * <p>A command with an idempotency key is remembered exactly as a request of that one command would
 * be, with the key as its id. A retry may therefore come in either form, as it does when the rule
 * version changes between two tries. For the same reason, digests and stored replies use the oldest
 * schema that can express them, and not the log's.
 */
final class RequestDeduplicator {
  private static final int DIGEST_BYTES = 16;

  private final ExpiringTable requests;
  private final MessageDigest sha256;

  RequestDeduplicator(State state, long now) {
    requests = new ExpiringTable(state.requests(), now);
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Replies to a request. It has {@code run} decide each command that is new, and each read. */
  void answer(Request request, Step step, Function<Command, Outcome> run) {
    List<Command> commands = request.getCommands();
    Command only = commands.get(0);
    if (Validation.hasKey(only) && only.getIdempotencyKey().equals(step.requestId)) {
      only.setIdempotencyKey(null); // The request's id says the same.
    }
    step.answer(
        once(
            step.requestId,
            request,
            step,
            command ->
                Validation.hasKey(command)
                    ? onceByKey(command, step, run)
                    : step.report(command, run.apply(command))));
  }

  private Outcome onceByKey(Command command, Step step, Function<Command, Outcome> run) {
    String key = command.getIdempotencyKey();
    command.setIdempotencyKey(null);
    var alone = new Request(List.of(command), step.principal, step.authenticated);
    Reply reply = once(key, alone, step, same -> step.report(same, run.apply(same)));
    Outcome outcome = reply.getOutcomes().get(0);
    outcome.setFirstPosition(reply.getRepeat() ? reply.getPosition() : null);
    return outcome;
  }

  /** The reply to a request. A retry's has the position at which it was first decided. */
  private Reply once(
      @Nullable String id, Request request, Step step, Function<Command, Outcome> decide) {
    String key = id == null ? null : State.key(step.principal, id);
    byte[] earlier = key == null ? null : requests.recall(key, step.now);
    // The request is encoded again, so that its digest does not depend on the sender's schema or
    // Avro library.
    byte[] digest = sha256.digest(WireSchema.REQUEST.oldestFor(request).codec().encode(request));
    boolean reused =
        earlier != null && !Arrays.equals(earlier, 0, DIGEST_BYTES, digest, 0, DIGEST_BYTES);
    Reply first = earlier == null || reused ? null : storedReply(earlier);

    List<Outcome> outcomes = new ArrayList<>(request.getCommands().size());
    for (Command command : request.getCommands()) {
      if (reused) {
        outcomes.add(step.report(command, Outcomes.refused(Code.REQUEST_ID_REUSED)));
      } else if (first == null || Validation.isRead(command)) {
        outcomes.add(decide.apply(command));
      } else {
        Outcome stored = first.getOutcomes().get(outcomes.size());
        // A task's value needs room again, since this reply may have other values in it.
        boolean fits =
            stored.getAttempt() == null || step.replyBudget.reserve(stored.getValue().remaining());
        outcomes.add(fits ? stored : Outcomes.refused(Code.TRY_AGAIN));
      }
    }
    outcomes.replaceAll(step.replyBudget::fit);
    Reply reply = step.reply(outcomes);
    if (first != null) {
      reply.setPosition(first.getPosition());
      reply.setAppendTime(first.getAppendTime());
      reply.setRepeat(true);
    } else if (key != null && !reused) {
      requests.put(key, step.now, row(digest, reply));
    }
    return reply;
  }

  /**
   * A row is the digest and then the reply, without the values and pages that were read. The
   * reply's first byte would be 0, for its absent request id, so it is used to say which schema
   * follows: 0 for version 1, 1 for version 2, and so on.
   */
  private static ByteBuffer row(byte[] digest, Reply reply) {
    List<Outcome> outcomes = new ArrayList<>(reply.getOutcomes());
    outcomes.replaceAll(
        read ->
            read.getKind() == OutcomeKind.FOUND || read.getKind() == OutcomeKind.LISTED
                ? Outcomes.of(OutcomeKind.FOUND)
                : read);
    var kept = new Reply(null, reply.getPosition(), reply.getAppendTime(), true, outcomes);
    WireSchema<Reply> schema = WireSchema.REPLY.oldestFor(kept);
    byte[] body = schema.codec().encode(kept);
    body[0] = (byte) (schema.since().number() - 1);
    return ByteBuffer.allocate(DIGEST_BYTES + body.length)
        .put(digest, 0, DIGEST_BYTES)
        .put(body)
        .flip();
  }

  private static Reply storedReply(byte[] row) {
    byte[] body = Arrays.copyOfRange(row, DIGEST_BYTES, row.length);
    RuleVersion version = RuleVersion.of(body[0] + 1).orElseThrow();
    body[0] = 0;
    return WireSchema.REPLY.at(version).codec().decode(body);
  }

  void forgetSome(long now) {
    requests.forgetSome(now);
  }
}
