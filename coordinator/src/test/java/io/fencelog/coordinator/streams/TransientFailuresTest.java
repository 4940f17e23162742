package io.fencelog.coordinator.streams;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.OperatorException;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.OutOfOrderSequenceException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.streams.errors.StreamsException;
import org.junit.jupiter.api.Test;

class TransientFailuresTest {
  @Test
  void aTransactionThatAnOutageSpoiledIsNoReasonToStop() {
    assertThat(
            Stream.of(
                new InvalidTxnStateException("aborted meanwhile"),
                new InvalidPidMappingException("expired meanwhile"),
                new OutOfOrderSequenceException("lost its place"),
                new OperatorException("no answer", new TimeoutException())))
        .allMatch(cause -> TransientFailures.couldCause(new StreamsException(cause)));
  }

  @Test
  void whatWouldHappenAgainIs() {
    assertThat(
            Stream.of(
                new TopicAuthorizationException("denied"),
                new SaslAuthenticationException("wrong password"),
                new RecordTooLargeException("too large"),
                new OperatorException("the log was truncated"),
                new IllegalStateException("a bug of our own")))
        .noneMatch(cause -> TransientFailures.couldCause(new StreamsException(cause)));
  }
}
