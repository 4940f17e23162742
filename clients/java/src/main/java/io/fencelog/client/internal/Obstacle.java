package io.fencelog.client.internal;

import static io.fencelog.client.internal.Refusals.quote;

import io.fencelog.avro.Outcome;
import io.fencelog.schemas.Protocol;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The lease, cool-down, purge or earlier waiter that a request was refused for.
 *
 * @param held the refusal, whose code is HELD or QUEUE_FULL
 */
public record Obstacle(Outcome held) {
  /** The time that it has left, if the refusal says. */
  public @Nullable Duration remaining() {
    Long ms = held.getRemainingMs();
    return ms == null ? null : Duration.ofMillis(ms);
  }

  /** What is in the way of a resource, as the rest of a sentence that starts with its name. */
  String describe(String resource) {
    String other = held.getBlockedBy();
    if (other == null) {
      return onItself();
    }
    String relation =
        Subtrees.isInside(resource, other)
            ? " is inside "
            : Subtrees.isInside(other, resource) ? " contains " : " conflicts with ";
    boolean leased = held.getHolder() != null && !isWaiter() && !isSystem();
    return relation
        + quote(other)
        + ", which"
        + (leased ? " " + quote(held.getHolder()) + " holds" + extent() + timeLeft() : onItself());
  }

  private String onItself() {
    String by = held.getHolder() == null ? "" : " by " + quote(held.getHolder());
    Long ms = held.getRemainingMs();
    if (isWaiter()) {
      return " is awaited" + extent() + by + ", who asked first";
    } else if (Protocol.PURGE_HOLDER.equals(held.getHolder())) {
      return " is being purged";
    } else if (Protocol.COOL_DOWN_HOLDER.equals(held.getHolder()) && ms != null) {
      return " is held by a cool-down" + forAnother(ms);
    }
    return " is held" + by + extent() + timeLeft();
  }

  private boolean isWaiter() {
    return Boolean.TRUE.equals(held.getWaiting());
  }

  private boolean isSystem() {
    return Protocol.PURGE_HOLDER.equals(held.getHolder())
        || Protocol.COOL_DOWN_HOLDER.equals(held.getHolder());
  }

  private String extent() {
    boolean shared = Boolean.TRUE.equals(held.getShared());
    if (Boolean.TRUE.equals(held.getSubtree())) {
      return shared ? " as a shared subtree" : " as a subtree";
    }
    return shared ? " as a shared lease" : "";
  }

  private String timeLeft() {
    Long ms = held.getRemainingMs();
    if (ms == null) {
      return "";
    } else if (ms > 0) {
      return forAnother(ms) + ", unless renewed";
    }
    return held.getBlockedBy() == null ? ", whose lease is in grace" : ", in grace";
  }

  private static String forAnother(long ms) {
    return String.format(Locale.ROOT, " for another %.1f s", ms / 1000.0);
  }
}
