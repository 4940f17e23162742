package io.fencelog.coordinator.log;

import java.time.Duration;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Reads the committed records of a one-partition topic in order, up to a chosen offset. */
public final class TopicReader implements AutoCloseable {
  /** Longer than the transaction timeout, plus the time that the broker takes to enforce it. */
  private static final Duration PATIENCE = Duration.ofSeconds(45);

  private final Consumer<byte[], byte[]> consumer;
  private final TopicPartition partition;
  private Iterator<ConsumerRecord<byte[], byte[]>> fetched = Collections.emptyIterator();
  private long until;

  /** Reads nothing until it is given a {@link #range}. */
  public TopicReader(Cluster cluster, String topic) {
    this(cluster.consumer(), topic);
  }

  TopicReader(Consumer<byte[], byte[]> consumer, String topic) {
    this.consumer = consumer;
    partition = new TopicPartition(topic, 0);
    consumer.assign(List.of(partition));
  }

  /** The first offset that Kafka still has. */
  public long start() {
    return consumer.beginningOffsets(List.of(partition)).getOrDefault(partition, 0L);
  }

  /** The last stable offset, before which every transaction has committed or aborted. */
  public long end() {
    return consumer.endOffsets(List.of(partition)).getOrDefault(partition, 0L);
  }

  /** Moves to the records with {@code from <= offset < until}. */
  public TopicReader range(long from, long until) {
    consumer.seek(partition, from);
    fetched = Collections.emptyIterator();
    this.until = until;
    return this;
  }

  /** The next record of the range, or null after the last. */
  public @Nullable ConsumerRecord<byte[], byte[]> next() {
    long waitingSince = System.nanoTime();
    while (!fetched.hasNext()) {
      long before = consumer.position(partition);
      if (before >= until) {
        return null;
      }
      fetched = consumer.poll(Duration.ofMillis(100)).iterator();
      if (consumer.position(partition) > before) {
        waitingSince = System.nanoTime();
      } else if (System.nanoTime() - waitingSince > PATIENCE.toNanos()) {
        throw new OperatorException(
            ("cannot read %s past offset %d: its broker is down, a transaction is open on it, or"
                    + " tiered storage is slow (before Kafka 3.8, raise fetch.max.wait.ms)")
                .formatted(partition.topic(), before),
            new TimeoutException());
      }
    }
    ConsumerRecord<byte[], byte[]> record = fetched.next();
    return record.offset() < until ? record : null;
  }

  /** The last committed record before an offset, or null if there is none. */
  public @Nullable ConsumerRecord<byte[], byte[]> lastBefore(long offset) {
    while (true) {
      long start = start();
      try {
        return lastBetween(start, offset);
      } catch (OffsetOutOfRangeException e) {
        // A trim or retention may have moved the start since it was read.
        if (start() <= start) {
          throw e;
        }
      }
    }
  }

  private @Nullable ConsumerRecord<byte[], byte[]> lastBetween(long start, long offset) {
    ConsumerRecord<byte[], byte[]> last = null;
    // Aborted records and transaction markers take up offsets, so look back ever further.
    for (long to = offset, span = 16; last == null && to > start; to -= span, span *= 4) {
      range(Math.max(start, to - span), to);
      for (var record = next(); record != null; record = next()) {
        last = record;
      }
    }
    return last;
  }

  @Override
  public void close() {
    consumer.close();
  }
}
