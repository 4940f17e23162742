package io.fencelog.coordinator.streams;

import static java.util.Collections.nCopies;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.Namespace;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.streams.processor.api.MockProcessorContext;
import org.apache.kafka.streams.processor.api.MockProcessorContext.CapturedPunctuator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommitPolicyTest {
  private static final Decision HUNDRED_COMMANDS =
      MemoryLog.withGenesis()
          .request("1", "", nCopies(100, Commands.of(CommandKind.INSPECT, "job")));

  private final MockProcessorContext<Void, Void> context = new MockProcessorContext<>();
  private final AtomicInteger flushes = new AtomicInteger();
  private final CommitPolicy commits =
      new CommitPolicy(context, new Cluster(Map.of(), Namespace.DEFAULT), flushes::incrementAndGet);

  private CapturedPunctuator decide(int requests) {
    for (int i = 0; i < requests; i++) {
      commits.after(HUNDRED_COMMANDS);
    }
    var scheduled = context.scheduledPunctuators();
    return scheduled.get(scheduled.size() - 1);
  }

  @ParameterizedTest
  @CsvSource({"1, 155", "100, 650"})
  void theMoreWasDecidedTheLaterItIsCommitted(int requests, long waitMs) {
    long before = System.currentTimeMillis();
    CapturedPunctuator look = decide(requests);

    look.getPunctuator().punctuate(before + waitMs - 1);
    assertThat(context.committed()).isFalse();

    look.getPunctuator().punctuate(System.currentTimeMillis() + waitMs);
    assertThat(context.committed()).isTrue();
    assertThat(context.scheduledPunctuators())
        .singleElement()
        .matches(CapturedPunctuator::cancelled);
  }

  @Test
  void aBurstIsLeftToKafkaStreamsAndDoesNotDelayWhatFollows() {
    decide(1_000)
        .getPunctuator()
        .punctuate(System.currentTimeMillis() + CommitPolicy.LONGEST_WAIT_MS);
    assertThat(context.committed()).isFalse();

    decide(1).getPunctuator().punctuate(System.currentTimeMillis() + 155);
    assertThat(context.committed()).isTrue();
  }

  @Test
  void rowsAreWrittenBetweenCommitsUnlessTheCoordinatorIsBusy() {
    decide(50).getPunctuator().punctuate(0);
    assertThat(flushes).hasValue(0);
    decide(5).getPunctuator().punctuate(0);
    assertThat(flushes).hasValue(1);
  }

  @Test
  void anOperatorsIntervalIsTheOnlyOne() {
    new CommitPolicy(
            context, new Cluster(Map.of("commit.interval.ms", "5000"), Namespace.DEFAULT), () -> {})
        .after(HUNDRED_COMMANDS);

    assertThat(context.scheduledPunctuators()).isEmpty();
  }
}
