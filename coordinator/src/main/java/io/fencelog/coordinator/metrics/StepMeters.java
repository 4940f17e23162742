package io.fencelog.coordinator.metrics;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskCounts;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LeaseCounts;
import io.fencelog.coordinator.rules.StepObserver;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.stream.LongStream;

/**
 * Measures each step of the rules. Only the processing thread calls it: {@link #begin}, then the
 * rules, then {@link #end}. A command costs an array look-up and a few additions.
 */
public final class StepMeters implements StepObserver {
  private final CommandMeters commands;
  private final LeaseMeters leases;
  private final RenewalMeters renewals;
  private final QueueMeters queues;
  private final Timer latency;

  private boolean counting;
  private boolean someoneAsked;

  StepMeters(PrometheusMeterRegistry registry, String namespace) {
    commands = new CommandMeters(registry);
    leases = new LeaseMeters(registry);
    renewals = new RenewalMeters(registry.getPrometheusRegistry(), namespace);
    queues = new QueueMeters(registry.getPrometheusRegistry(), namespace);
    latency =
        Timer.builder("fencelog.decision.latency")
            .description("The time from a request's append to the log until its decision")
            .serviceLevelObjectives(
                LongStream.of(
                        1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000)
                    .mapToObj(Duration::ofMillis)
                    .toArray(Duration[]::new))
            .register(registry);
  }

  /** Starts a step. Pass false for a record that was counted before and is only being reapplied. */
  public void begin(boolean counting) {
    this.counting = counting;
    someoneAsked = false;
  }

  @Override
  public void decided(
      Command command, Outcome outcome, String principal, boolean authenticated, int outputs) {
    if (counting) {
      CommandKind kind = command.getKind();
      commands.count(kind, outcome);
      someoneAsked |= kind != CommandKind.TICK;
    }
  }

  @Override
  public void renewed(long afterMs, long ttlMs) {
    if (counting) {
      renewals.record(afterMs, ttlMs);
    }
  }

  @Override
  public void queueChanged(String queue, TaskCounts tasks, int waiters) {
    queues.show(queue, tasks, waiters);
  }

  /**
   * Ends a step.
   *
   * @param waitedMs since the record's append; negative if the broker's clock is ahead of this one
   */
  public void end(Decision decision, LeaseCounts leaseCounts, long waitedMs) {
    leases.show(leaseCounts);
    if (someoneAsked) {
      latency.record(Math.max(0, waitedMs), MILLISECONDS);
    }
    if (counting) {
      for (Event event : decision.events()) {
        leases.count(event);
      }
    }
  }

  /** Clears the gauges on losing the active role, so a sum over instances counts each once. */
  public void standDown() {
    leases.clear();
    queues.clear();
  }

  /** The running totals. Any thread may call this. */
  Totals totals() {
    return new Totals(
        commands.total(), renewals.count.sum(), renewals.late.sum(), renewals.sum.sum());
  }
}
