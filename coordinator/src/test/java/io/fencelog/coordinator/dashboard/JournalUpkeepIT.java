package io.fencelog.coordinator.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class JournalUpkeepIT {
  private final Cluster cluster = TestKafka.newNamespace();
  private final String topic = cluster.namespace().writes();

  private void append(long from, long to, int bytes) {
    try (var producer = cluster.producer(Map.of())) {
      for (long number = from; number < to; number++) {
        byte[] value = ByteBuffer.allocate(bytes).putLong(number).array();
        var unused = producer.send(new ProducerRecord<>(topic, value));
      }
    }
  }

  private Journal.Excerpt lookBack() {
    List<Journal> built = new ArrayList<>();
    new JournalUpkeep(
            cluster,
            topic,
            value -> {
              long number = ByteBuffer.wrap(value).getLong();
              return new Mark("r", "WRITTEN", number, 0, number, 1L, "h", "", 1L, null);
            })
        .run(built::add, () -> false);
    return built.get(0).watch("r");
  }

  @Test
  void itReadsAShortTopicWholeAndOfLargeValuesOnlyTheLatestWithNoGap() {
    append(0, 50, 8);
    Journal.Excerpt whole = lookBack();
    assertThat(whole.since()).isZero();
    assertThat(whole.marks())
        .extracting(Mark::position)
        .isEqualTo(LongStream.range(0, 50).boxed().toList());

    append(50, 120, 512 << 10);
    Journal.Excerpt latest = lookBack();
    assertThat(latest.since()).isPositive();
    assertThat(latest.marks()).hasSizeBetween(1, 64);
    assertThat(latest.marks())
        .extracting(Mark::position)
        .isEqualTo(LongStream.range(120 - latest.marks().size(), 120).boxed().toList());
  }
}
