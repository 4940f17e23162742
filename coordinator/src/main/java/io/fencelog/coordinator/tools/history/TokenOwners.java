package io.fencelog.coordinator.tools.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.tools.replay.ScratchStore;
import org.jspecify.annotations.Nullable;

/**
 * Remembers whose each token was, so that a refused write can be traced to its holder however late
 * it comes. A log has more grants than a heap has room for, so they are kept in a temporary file.
 */
final class TokenOwners implements AutoCloseable {
  /** The lease's own resource, and its holder. */
  record Grant(String resource, String holder) {}

  private final ScratchStore holders = new ScratchStore();

  /** Notes an event if it is the first that the log has of a lease. */
  void note(Event event) {
    if (event.getKind() == EventKind.GRANTED
        || event.getKind() == EventKind.GRANTED_SHARED
        || (event.getKind() == EventKind.EXPIRED && event.getCause() == Cause.RESTORED)) {
      holders.put(
          key(event.getResource(), event.getSubtree() != null, event.getToken()),
          event.getHolder().getBytes(UTF_8));
    }
  }

  /** The lease that had this token and covered the name. */
  @Nullable Grant find(String name, @Nullable Long token) {
    if (token == null) {
      return null;
    }
    Grant grant = get(name, false, token);
    grant = grant != null ? grant : get(name, true, token);
    for (String root : Claim.ancestors(name)) {
      grant = grant != null ? grant : get(root, true, token);
    }
    return grant;
  }

  private @Nullable Grant get(String resource, boolean subtree, long token) {
    byte[] holder = holders.get(key(resource, subtree, token));
    return holder == null ? null : new Grant(resource, new String(holder, UTF_8));
  }

  private static byte[] key(String resource, boolean subtree, long token) {
    return ((subtree ? "s" : "p") + token + '\t' + resource).getBytes(UTF_8);
  }

  @Override
  public void close() {
    holders.close();
  }
}
