package io.fencelog.coordinator.metrics;

import io.fencelog.avro.Code;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Counts commands by kind and outcome. A refusal's outcome is its code. */
final class CommandMeters {
  private static final int OUTCOMES = OutcomeKind.values().length;

  private final MeterRegistry registry;

  /** By kind, then by outcome or code. Most pairs never occur, so each is made at its first use. */
  private final @Nullable Counter[][] counters =
      new Counter[CommandKind.values().length][OUTCOMES + Code.values().length];

  private final Counter staleWrites;
  private final LongAdder total = new LongAdder();

  CommandMeters(MeterRegistry registry) {
    this.registry = registry;
    staleWrites =
        Counter.builder("fencelog.stale.writes")
            .description("Writes, deletes and commits refused because their lease was over")
            .register(registry);
  }

  @SuppressWarnings("EnumOrdinal") // Indexes of an array that is never stored.
  void count(CommandKind kind, Outcome outcome) {
    Code code = outcome.getKind() == OutcomeKind.REFUSED ? outcome.getCode() : null;
    int column = code == null ? outcome.getKind().ordinal() : OUTCOMES + code.ordinal();
    Counter counter = counters[kind.ordinal()][column];
    if (counter == null) {
      counter =
          Counter.builder("fencelog.commands")
              .description("Commands decided, by kind and by outcome or refusal code")
              .tag("kind", Labels.of(kind))
              .tag("outcome", Labels.of(code == null ? outcome.getKind() : code))
              .register(registry);
      counters[kind.ordinal()][column] = counter;
    }
    counter.increment();
    if (kind != CommandKind.TICK) {
      total.increment();
    }
    if ((kind == CommandKind.WRITE || kind == CommandKind.DELETE || kind == CommandKind.COMMIT)
        && (code == Code.STALE_TOKEN || code == Code.LEASE_ENDED)) {
      staleWrites.increment();
    }
  }

  long total() {
    return total.sum();
  }
}
