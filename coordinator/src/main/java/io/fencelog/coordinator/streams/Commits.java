package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Decision;
import java.time.Duration;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ProcessingContext;
import org.jspecify.annotations.Nullable;

/**
 * Chooses when to commit. Downstream consumers wait for a commit, and replies do not, but nothing
 * is decided during one, and it takes longer for each row that has changed. So a quiet coordinator
 * commits soon. A busy one leaves it to Kafka Streams, and writes its busiest rows far less often.
 */
final class Commits {
  /** Kafka Streams' own interval. */
  static final long LONGEST_WAIT_MS = 1_000;

  private static final long SHORTEST_WAIT_MS = 150;
  private static final int COMMANDS_THAT_ADD_A_MS = 20;
  private static final Duration LOOK = Duration.ofMillis(50);

  private final ProcessingContext context;
  private final boolean fixedByOperator;

  /** Only while there is something to commit: Kafka Streams counts each punctuation as work. */
  private @Nullable Cancellable looking;

  private long waitingSince;
  private long commands;

  Commits(ProcessingContext context, Cluster cluster) {
    this.context = context;
    fixedByOperator = cluster.properties().containsKey(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG);
  }

  void after(Decision decision) {
    if (looking == null && !fixedByOperator) {
      looking = context.schedule(LOOK, PunctuationType.WALL_CLOCK_TIME, this::look);
      waitingSince = System.currentTimeMillis();
      commands = 0;
    }
    for (Decision.Delivery delivery : decision.deliveries()) {
      commands += delivery.reply().getOutcomes().size();
    }
  }

  private void look(long now) {
    long wait = SHORTEST_WAIT_MS + commands / COMMANDS_THAT_ADD_A_MS;
    if (looking != null && now - waitingSince >= Math.min(wait, LONGEST_WAIT_MS)) {
      if (wait < LONGEST_WAIT_MS) {
        context.commit();
      }
      looking.cancel();
      looking = null;
    }
  }
}
