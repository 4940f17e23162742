package io.fencelog.client.internal;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * On whose behalf a command is sent, and how.
 *
 * @param authenticated whether the principal's credentials were checked
 * @param idempotencyKey the caller's own request id, if it has one
 * @param timeout how long to keep trying for an answer
 */
public record Call(
    String principal, boolean authenticated, @Nullable String idempotencyKey, Duration timeout) {
  /**
   * The longest that a request is resent, which keeps every retry well inside the coordinator's
   * deduplication window.
   */
  public static final Duration MAX_TIMEOUT = Duration.ofMinutes(10);

  public Call withKey(@Nullable String key) {
    return new Call(principal, authenticated, key, timeout);
  }
}
