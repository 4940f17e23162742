package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.schemas.Namespace;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Instant;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How a {@link ServerBackup} is doing, for the log and the metrics. A scrape reads only memory, so
 * a disk that hangs shows as a growing age. Thread-safe.
 */
final class ServerBackupStatus implements MeterBinder {
  enum Step {
    SAVE,
    SNAPSHOT,
    TRIM;

    String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(ServerBackup.class);

  private final Namespace namespace;
  private final Map<Step, Long> failures = new ConcurrentHashMap<>();

  /** Why each step that is failing last failed, so that a lasting cause is logged once. */
  private final Map<Step, String> causes = new ConcurrentHashMap<>();

  /** Until the folder is known to hold anything, the age counts from the start. */
  private volatile long savedAtMs = System.currentTimeMillis();

  private volatile long trimmedAtMs;

  ServerBackupStatus(Namespace namespace) {
    this.namespace = namespace;
  }

  /** Notes that the folder has all that Kafka had at a time. */
  void savedAsOf(Instant time) {
    savedAtMs = time.toEpochMilli();
  }

  void succeeded(Step step) {
    if (step == Step.TRIM) {
      trimmedAtMs = System.currentTimeMillis();
    }
    if (causes.remove(step) != null) {
      LOG.info("The backup of {} can {} again", namespace, step.label());
    }
  }

  void failed(Step step, RuntimeException failure) {
    boolean foreseen = failure instanceof OperatorException || failure instanceof KafkaException;
    String cause = foreseen ? String.valueOf(failure.getMessage()) : failure.toString();
    if (!cause.equals(causes.put(step, cause))) {
      LOG.atError()
          .setCause(foreseen ? null : failure)
          .log(
              "The backup of {} cannot {}, and will try again: {}", namespace, step.label(), cause);
    }
    failures.merge(step, 1L, Long::sum);
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    Gauge.builder(
            "fencelog.backup.age.seconds",
            () -> Math.max(0, System.currentTimeMillis() - savedAtMs) / 1e3)
        .description("Time since this instance's backup folder last held all that Kafka had")
        .register(registry);
    Gauge.builder("fencelog.backup.last.trim.timestamp.seconds", () -> trimmedAtMs / 1e3)
        .description("When this instance last finished a trim, or 0")
        .register(registry);
    for (Step step : Step.values()) {
      FunctionCounter.builder(
              "fencelog.backup.failures", failures, all -> all.getOrDefault(step, 0L))
          .description("Failed attempts to save records, make a snapshot or trim")
          .tag("step", step.label())
          .register(registry);
    }
  }
}
