package io.fencelog.coordinator.streams;

import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/**
 * Tells transient failures, which a Kafka outage can cause, from permanent ones. After a long
 * outage Kafka reports an invalid transaction with many different exceptions, so this class lists
 * the permanent failures instead. A retry is always safe, because it resumes from the last commit.
 */
final class TransientFailures {
  private TransientFailures() {}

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

  /** Recognises the error with which a producer refuses other calls after one has timed out. */
  private static boolean isProducerOutOfStep(Throwable failure) {
    StackTraceElement[] frames = failure.getStackTrace();
    return failure instanceof IllegalStateException
        && frames.length > 0
        && frames[0].getClassName().startsWith("org.apache.kafka.clients.producer.");
  }
}
