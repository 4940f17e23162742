package io.fencelog.coordinator.streams;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Settings;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.rules.KnownSchema;
import io.fencelog.schemas.RuleVersion;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the registry about unbound schema ids, off the processing thread, and appends what it learns
 * to the log. While the registry is down, only requests with new ids are refused.
 */
final class SchemaBinder implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaBinder.class);
  private static final int MAX_RECENT = 64;
  private static final int SECONDS_BETWEEN_TRIES = 2;

  private final SchemaSource registry;
  private final TickSender ticks;
  private final Set<Integer> recent = ConcurrentHashMap.newKeySet();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(Threads.named("fencelog-schemas"));

  SchemaBinder(SchemaSource registry, TickSender ticks) {
    this.registry = registry;
    this.ticks = ticks;
  }

  void bind(int id, Settings settings) {
    if (recent.size() < MAX_RECENT && recent.add(id)) {
      thread.execute(() -> lookUp(id, settings));
    }
  }

  private void lookUp(int id, Settings settings) {
    try {
      registry
          .find(id)
          .ifPresent(
              text ->
                  ticks.append(
                      settings, Map.of(id, KnownSchema.of(text, RuleVersion.of(settings)).text())));
    } catch (RuntimeException e) {
      LOG.warn("Cannot bind schema id {}: {}", id, e.getMessage());
    } finally {
      var unused = thread.schedule(() -> recent.remove(id), SECONDS_BETWEEN_TRIES, SECONDS);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
