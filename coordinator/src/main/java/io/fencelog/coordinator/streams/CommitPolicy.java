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
 * Chooses when to commit the transaction. Downstream consumers see outputs only after a commit,
 * whereas replies do not wait for one. But nothing is decided during a commit, and each changed row
 * makes it longer. So a quiet coordinator commits soon, while a busy one waits for Kafka Streams'
 * own interval, and thus writes its hottest rows far less often.
 *
 * <p>A coordinator with time to spare also writes its changed rows out between commits, a few at a
 * time, so that a commit has little left to do and holds up few commands.
 */
final class CommitPolicy {
  /** Kafka Streams' own interval. */
  static final long LONGEST_WAIT_MS = 1_000;

  private static final long SHORTEST_WAIT_MS = 150;
  private static final int COMMANDS_THAT_ADD_A_MS = 20;
  private static final Duration CHECK_INTERVAL = Duration.ofMillis(50);

  /** Above this many commands between two looks, throughput matters more than a short commit. */
  private static final int BUSY_COMMANDS = 1_000;

  private final ProcessingContext context;
  private final Runnable flush;
  private final boolean fixedByOperator;

  /** The timer runs only while a commit is pending: Kafka Streams counts punctuations as work. */
  private @Nullable Cancellable timer;

  private long waitingSince;
  private long commands;
  private long commandsAtLastCheck;

  CommitPolicy(ProcessingContext context, Cluster cluster, Runnable flush) {
    this.flush = flush;
    this.context = context;
    fixedByOperator = cluster.properties().containsKey(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG);
  }

  void after(Decision decision) {
    if (timer == null && !fixedByOperator) {
      timer = context.schedule(CHECK_INTERVAL, PunctuationType.WALL_CLOCK_TIME, this::commitIfDue);
      waitingSince = System.currentTimeMillis();
      commands = 0;
      commandsAtLastCheck = 0;
    }
    for (Decision.Delivery delivery : decision.deliveries()) {
      commands += delivery.reply().getOutcomes().size();
    }
  }

  private void commitIfDue(long now) {
    long wait = SHORTEST_WAIT_MS + commands / COMMANDS_THAT_ADD_A_MS;
    if (timer != null && now - waitingSince >= Math.min(wait, LONGEST_WAIT_MS)) {
      if (wait < LONGEST_WAIT_MS) {
        context.commit();
      }
      timer.cancel();
      timer = null;
    } else if (commands - commandsAtLastCheck <= BUSY_COMMANDS) {
      flush.run();
    }
    commandsAtLastCheck = commands;
  }
}
