package io.fencelog.coordinator.rules;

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
 * Makes a retried request take effect only once. It keeps a digest of each request and its reply
 * for the length of the retry window, so that a retry gets the first reply, and a different request
 * under the same id is refused.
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

  /** One arrival of a request. */
  final class Attempt {
    private final @Nullable String key;
    private final long now;
    private final byte[] digest;
    private final byte @Nullable [] earlier;

    private Attempt(Request request, Step step) {
      key = step.requestId == null ? null : State.key(step.principal, step.requestId);
      now = step.now;
      // The request is encoded again, so that its digest does not depend on the sender's schema or
      // Avro library.
      digest =
          Arrays.copyOf(sha256.digest(WireSchema.REQUEST.codec().encode(request)), DIGEST_BYTES);
      earlier = key == null ? null : requests.recall(key, now);
    }

    /** Whether the id was used before, for other commands. */
    boolean reused() {
      return earlier != null && !Arrays.equals(earlier, 0, DIGEST_BYTES, digest, 0, DIGEST_BYTES);
    }

    /** The stored reply if this is a retry, or null. Values that were read are not stored in it. */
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

  void forgetSome(long now) {
    requests.forgetSome(now);
  }
}
