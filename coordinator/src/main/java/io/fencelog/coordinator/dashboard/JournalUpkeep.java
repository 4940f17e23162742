package io.fencelog.coordinator.dashboard;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Fills a {@link Journal} from the end of a topic, within a budget, and then follows the topic. */
record JournalUpkeep(Cluster cluster, String topic, Function<byte[], @Nullable Mark> decoder)
    implements OnDemand.Upkeep<Journal> {
  private static final long MAX_BYTES = 32 << 20;
  private static final long FIRST_SPAN = 32;

  @Override
  public void run(Consumer<Journal> built, BooleanSupplier wanted) {
    long end;
    Journal journal;
    try (var reader = new TopicReader(cluster, topic)) {
      end = reader.end();
      journal = lookBack(reader, end);
    }
    built.accept(journal);
    try (var consumer = cluster.consumer()) {
      var partition = new TopicPartition(topic, 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, end);
      while (wanted.getAsBoolean()) {
        for (var record : consumer.poll(OnDemand.POLL)) {
          Mark mark = decoder.apply(record.value());
          if (mark != null) {
            journal.add(mark);
          }
        }
      }
    }
  }

  /** Reads ever longer spans, from the end backwards, since the records' size is not known. */
  private Journal lookBack(TopicReader reader, long end) {
    long floor = Math.max(reader.start(), end - Journal.MAX_MARKS);
    Deque<List<Mark>> spans = new ArrayDeque<>();
    long since = System.currentTimeMillis();
    long bytes = 0;
    long reached = end;
    for (long length = FIRST_SPAN; reached > floor && bytes <= MAX_BYTES; length *= 8) {
      long from = Math.max(floor, reached - length);
      var span = new ArrayList<Mark>();
      long earliest = since;
      reader.range(from, reached);
      for (var record = reader.next(); record != null; record = reader.next()) {
        bytes += record.value().length;
        if (bytes > MAX_BYTES) {
          break;
        }
        earliest = Math.min(earliest, record.timestamp());
        Mark mark = decoder.apply(record.value());
        if (mark != null) {
          span.add(mark);
        }
      }
      // A partly read span is dropped, since it would leave a gap before the next span.
      if (bytes <= MAX_BYTES) {
        spans.push(span);
        since = earliest;
        reached = from;
      }
    }
    var journal = new Journal(reached == 0 ? 0 : since);
    spans.forEach(span -> span.forEach(journal::add));
    return journal;
  }
}
