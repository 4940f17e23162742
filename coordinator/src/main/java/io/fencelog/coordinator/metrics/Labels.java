package io.fencelog.coordinator.metrics;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Label values come from the schemas' enums, so a new kind or code needs no change here. */
final class Labels {
  private Labels() {}

  static String of(Enum<?> symbol) {
    return symbol.name().toLowerCase(Locale.ROOT);
  }

  /** A counter for each symbol. They start at 0, or Prometheus would miss each first increase. */
  static <E extends Enum<E>> Map<E, Counter> counters(
      MeterRegistry registry, String name, String help, String label, Set<E> symbols) {
    Map<E, Counter> counters = new EnumMap<>(symbols.iterator().next().getDeclaringClass());
    for (E symbol : symbols) {
      counters.put(
          symbol,
          Counter.builder(name).description(help).tag(label, of(symbol)).register(registry));
    }
    return counters;
  }
}
