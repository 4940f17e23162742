package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import java.time.Duration;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ProcessingContext;
import org.jspecify.annotations.Nullable;

/**
 * Chooses when to commit. Downstream consumers wait for a commit, and replies do not, but nothing
 * is decided during one, and it takes longer for each row that has changed. So a quiet coordinator
 * commits soon, and a busy one up to a second apart, which writes its busiest rows far less often.
 */
final class Commits {
  private static final Duration LOOK = Duration.ofMillis(100);
  private static final long SHORTEST_GAP_MS = 200;
  private static final long LONGEST_GAP_MS = 1_000;
  private static final int COMMANDS_THAT_ADD_A_MS = 20;

  private final ProcessingContext context;
  private final boolean fixedByOperator;

  /** Only while there is something to commit: Kafka Streams counts each punctuation as work. */
  private @Nullable Cancellable looking;

  private long committedAt;
  private long commands;

  Commits(ProcessingContext context, Cluster cluster) {
    this.context = context;
    fixedByOperator = cluster.properties().containsKey(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG);
  }

  /** A tick that found nothing to do can wait for Kafka Streams' own interval. */
  void after(LogRecord record, Decision decision) {
    for (Decision.Delivery delivery : decision.deliveries()) {
      commands += delivery.reply().getOutcomes().size();
    }
    boolean idleTick =
        record.key() == null
            && record.headers().isEmpty()
            && decision.deliveries().isEmpty()
            && decision.events().isEmpty();
    if (looking == null && !idleTick && !fixedByOperator) {
      looking = context.schedule(LOOK, PunctuationType.WALL_CLOCK_TIME, this::look);
    }
  }

  private void look(long now) {
    long gap = Math.min(SHORTEST_GAP_MS + commands / COMMANDS_THAT_ADD_A_MS, LONGEST_GAP_MS);
    if (looking != null && Math.abs(now - committedAt) >= gap) {
      context.commit();
      committedAt = now;
      commands = 0;
      looking.cancel();
      looking = null;
    }
  }
}
