package io.fencelog.client.internal.http;

import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** A response without a decision: the server is overloaded or stopping, or a gateway failed. */
final class RetryLater extends IOException {
  private static final long serialVersionUID = 1;

  private final long seconds;

  /** Takes the header Retry-After, and ignores it unless it is a number of seconds. */
  RetryLater(String message, @Nullable String retryAfter) {
    super(message);
    seconds =
        retryAfter != null && retryAfter.matches("[0-9]{1,9}") ? Long.parseLong(retryAfter) : 0;
  }

  /**
   * The minimum pause after a failure: the server's Retry-After plus jitter, so that refused
   * callers do not all retry together.
   */
  static long pauseMs(Exception failure) {
    long asked = failure instanceof RetryLater later ? later.seconds * 1_000 : 0;
    return asked + ThreadLocalRandom.current().nextLong(asked / 2 + 1);
  }
}
