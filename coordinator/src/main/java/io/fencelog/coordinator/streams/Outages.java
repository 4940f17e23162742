package io.fencelog.coordinator.streams;

import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/**
 * Tells what an outage leaves behind from what would only happen again. After a long one, Kafka has
 * many ways to say that a transaction is no longer good, so it is the lasting failures that are
 * listed. Starting over is always safe: it goes back to the last commit.
 */
final class Outages {
  private Outages() {}

  static boolean couldCause(Throwable failure) {
    Throwable cause = failure.getCause();
    if (failure instanceof ApiException) {
      return !(failure instanceof AuthenticationException
          || failure instanceof AuthorizationException
          || failure instanceof InvalidConfigurationException
          || failure instanceof RecordTooLargeException
          || failure instanceof UnsupportedVersionException
          || failure instanceof FencedInstanceIdException);
    }
    return cause == null ? isProducerOutOfStep(failure) : couldCause(cause);
  }

  /** A producer whose call timed out refuses every other call. */
  private static boolean isProducerOutOfStep(Throwable failure) {
    StackTraceElement[] frames = failure.getStackTrace();
    return failure instanceof IllegalStateException
        && frames.length > 0
        && frames[0].getClassName().startsWith("org.apache.kafka.clients.producer.");
  }
}
