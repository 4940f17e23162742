package io.fencelog.client.internal.kafka;

import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.RecordStream;
import io.fencelog.schemas.MalformedException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the committed records of the writes or events topic that come after a position. One thread
 * polls; any thread may close. After an error, a poll takes up where the last good one ended.
 *
 * <p>Positions rise with the topic's offsets, so a binary search finds where to start.
 *
 * @param <T> a write or an event
 */
public final class Tail<T> implements RecordStream<T> {
  private static final Duration PATIENCE = Duration.ofSeconds(15);
  private static final Duration STEP = Duration.ofMillis(50);

  /**
   * The binary search stops at a range of this many offsets, because reading them costs about as
   * much as another probe.
   */
  private static final int NEAR_ENOUGH = 1000;

  /** Decodes a record value, or returns null if its schema is not known yet. */
  interface Decoder<T> {
    @Nullable T decode(byte[] value);
  }

  private final Consumer<byte[], byte[]> consumer;
  private final TopicPartition partition;
  private final Decoder<T> decoder;
  private final Function<T, Position> positionOf;
  private volatile Position position;
  private volatile boolean closed;
  private boolean placed;
  private boolean arrived;

  Tail(
      Consumer<byte[], byte[]> consumer,
      TopicPartition partition,
      Decoder<T> decoder,
      Function<T, Position> positionOf,
      Position after) {
    this.consumer = consumer;
    this.partition = partition;
    this.decoder = decoder;
    this.positionOf = positionOf;
    this.position = after;
    consumer.assign(List.of(partition));
  }

  /** The position of the last record returned, or the starting position if there is none yet. */
  @Override
  public Position position() {
    return position;
  }

  /**
   * The next records, in order. Empty if none came in time, or once closed. The first poll also
   * finds the start, which may take longer than the timeout.
   */
  @Override
  public synchronized List<T> poll(Duration timeout) throws InterruptedException {
    try {
      if (closed) {
        return List.of();
      }
      if (!placed) {
        consumer.seek(partition, findStart());
        placed = true;
      }
      long start = System.nanoTime();
      List<T> records = read(timeout);
      while (records.isEmpty() && timeout.compareTo(since(start)) > 0) {
        Duration left = timeout.minus(since(start));
        records = read(left.isNegative() ? Duration.ZERO : left);
      }
      return records;
    } catch (WakeupException e) {
      return List.of();
    } catch (InterruptException e) {
      Thread.interrupted();
      throw new InterruptedException("interrupted while reading " + partition.topic());
    } catch (OffsetOutOfRangeException e) {
      throw gap();
    } catch (TimeoutException e) {
      throw new UnavailableException("Kafka did not answer about " + partition.topic(), e);
    } catch (KafkaException e) {
      throw new FencelogException(
          "cannot read " + partition.topic() + ": " + KafkaSettings.rootMessage(e), e);
    }
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    consumer.wakeup();
    synchronized (this) {
      // The consumer refuses to close on an interrupted thread.
      boolean interrupted = Thread.interrupted();
      consumer.close(CloseOptions.timeout(Duration.ZERO));
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private List<T> read(Duration timeout) {
    var records = new ArrayList<T>();
    for (ConsumerRecord<byte[], byte[]> raw : consumer.poll(timeout)) {
      T record;
      try {
        record = decode(raw);
      } catch (FencelogException e) {
        // Return the records before the bad one. The next poll reads it again, and throws.
        consumer.seek(partition, raw.offset());
        if (records.isEmpty()) {
          throw e;
        }
        break;
      }
      arrived = arrived || positionOf.apply(record).compareTo(position) > 0;
      if (arrived) {
        records.add(record);
      }
    }
    if (!records.isEmpty()) {
      position = positionOf.apply(records.get(records.size() - 1));
    }
    return records;
  }

  /** Finds an offset at or shortly before the first record that comes after the position. */
  private long findStart() {
    List<TopicPartition> only = List.of(partition);
    long low = consumer.beginningOffsets(only, PATIENCE).getOrDefault(partition, 0L);
    if (position.equals(Position.START)) {
      return low;
    }
    long high = consumer.endOffsets(only, PATIENCE).getOrDefault(partition, 0L);
    if (low > 0 && !hasBeenRead(low, high)) {
      throw gap();
    }
    while (high - low > NEAR_ENOUGH) {
      long middle = low + (high - low) / 2;
      if (hasBeenRead(middle, high)) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /**
   * Whether there is a record in this range of offsets, and the first is not after the position.
   */
  private boolean hasBeenRead(long from, long to) {
    consumer.seek(partition, from);
    long start = System.nanoTime();
    // Transaction markers and aborted records move the consumer on without giving it a record.
    while (consumer.position(partition, PATIENCE) < to) {
      var records = consumer.poll(STEP).iterator();
      if (records.hasNext()) {
        return positionOf.apply(decode(records.next())).compareTo(position) <= 0;
      } else if (since(start).compareTo(PATIENCE) > 0) {
        throw new TimeoutException("no record came from offset " + from);
      }
    }
    return false;
  }

  private T decode(ConsumerRecord<byte[], byte[]> raw) {
    try {
      T record = decoder.decode(raw.value());
      // The transport is asking the coordinator for the schemas meanwhile.
      for (long waited = 0; record == null; waited += STEP.toNanos()) {
        if (closed || Thread.currentThread().isInterrupted() || waited > PATIENCE.toNanos()) {
          throw new MalformedException("no coordinator has told of its schema");
        }
        LockSupport.parkNanos(STEP.toNanos());
        record = decoder.decode(raw.value());
      }
      return record;
    } catch (MalformedException e) {
      throw new FencelogException(
          "cannot read offset %d of %s: %s".formatted(raw.offset(), raw.topic(), e.getMessage()),
          e);
    }
  }

  private FencelogException gap() {
    return new FencelogException(
        "%s no longer reaches back to position %s, so records may have been missed"
            .formatted(partition.topic(), position));
  }

  private static Duration since(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime);
  }
}
