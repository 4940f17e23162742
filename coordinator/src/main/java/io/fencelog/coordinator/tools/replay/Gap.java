package io.fencelog.coordinator.tools.replay;

import java.util.Optional;

/**
 * Offsets of an output topic, {@code from <= offset < until}, whose records a source does not have
 * because Kafka deleted them. Transaction markers and aborted records take up offsets too, so the
 * size of a gap is only an upper bound on the outputs that it held.
 */
public record Gap(Topic topic, long from, long until) {
  /** A gap from an offset to the end, as when the whole topic is lost. */
  public static Gap onwards(Topic topic, long from) {
    return new Gap(topic, from, Long.MAX_VALUE);
  }

  public boolean endless() {
    return until == Long.MAX_VALUE;
  }

  public long size() {
    return until - from;
  }

  /** The part of this gap with {@code low <= offset < high}, if there is one. */
  public Optional<Gap> within(long low, long high) {
    var part = new Gap(topic, Math.max(from, low), Math.min(until, high));
    return part.from < part.until ? Optional.of(part) : Optional.empty();
  }
}
