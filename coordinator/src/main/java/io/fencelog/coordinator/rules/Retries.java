package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What makes a late or repeated message harmless: the outcomes of each request, each ticket that
 * was released before it was seen, and what each ticket that had a choice led to, for the length of
 * the retry window.
 */
final class Retries {
  private static final int DIGEST_BYTES = 16;

  private final ExpiringTable requests;
  private final ExpiringTable tickets;
  private final MessageDigest sha256;

  Retries(State state, long now) {
    requests = new ExpiringTable(state.requests(), now);
    tickets = new ExpiringTable(state.tickets(), now);
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** One arrival of a request. */
  final class Attempt {
    private final @Nullable String key;
    private final long now;
    private final byte[] digest;
    private final byte @Nullable [] earlier;

    private Attempt(Request request, Step step) {
      key = step.requestId == null ? null : State.key(step.principal, step.requestId);
      now = step.now;
      // Encoded anew, so that the schema and the library that sent it make no difference.
      digest =
          Arrays.copyOf(sha256.digest(WireSchema.REQUEST.codec().encode(request)), DIGEST_BYTES);
      earlier = key == null ? null : requests.recall(key, now);
    }

    /** Whether the id was used before, for other commands. */
    boolean reused() {
      return earlier != null && !Arrays.equals(earlier, 0, DIGEST_BYTES, digest, 0, DIGEST_BYTES);
    }

    /** The reply that the same request got before, without the values that it read. */
    @Nullable Reply first() {
      return earlier == null || reused()
          ? null
          : WireSchema.REPLY
              .codec()
              .decode(Arrays.copyOfRange(earlier, DIGEST_BYTES, earlier.length));
    }

    void remember(Reply reply) {
      if (key == null || earlier != null) {
        return;
      }
      List<Outcome> outcomes = new ArrayList<>(reply.getOutcomes());
      outcomes.replaceAll(
          read -> read.getKind() != OutcomeKind.FOUND ? read : Outcomes.of(OutcomeKind.FOUND));
      byte[] kept =
          WireSchema.REPLY
              .codec()
              .encode(new Reply(null, reply.getPosition(), reply.getAppendTime(), true, outcomes));
      requests.put(
          key, now, ByteBuffer.allocate(DIGEST_BYTES + kept.length).put(digest).put(kept).flip());
    }
  }

  Attempt attempt(Request request, Step step) {
    return new Attempt(request, step);
  }

  void cancel(String resource, String ticket, Step step) {
    tickets.put(ticketKey(resource, ticket, step), step.now, ByteBuffer.allocate(0));
    spendOnNothing(ticket, step);
  }

  boolean isCancelled(String resource, String ticket, Step step) {
    return tickets.recall(ticketKey(resource, ticket, step), step.now) != null;
  }

  /** Notes that a ticket chose a resource, or with an empty name, that it may choose no more. */
  void spend(String ticket, String chosen, Step step) {
    tickets.put(ticketKey("", ticket, step), step.now, ByteBuffer.wrap(chosen.getBytes(UTF_8)));
  }

  /** Keeps a ticket from making a choice, if it has made none. */
  void spendOnNothing(String ticket, Step step) {
    if (spentOn(ticket, step) == null) {
      spend(ticket, "", step);
    }
  }

  /** What was given to {@link #spend}, or null for a ticket that is still good. */
  @Nullable String spentOn(String ticket, Step step) {
    byte[] chosen = tickets.recall(ticketKey("", ticket, step), step.now);
    return chosen == null ? null : new String(chosen, UTF_8);
  }

  private static String ticketKey(String resource, String ticket, Step step) {
    return State.key(resource, State.key(step.principal, ticket));
  }

  void forgetSome(long now) {
    requests.forgetSome(now);
    tickets.forgetSome(now);
  }
}
