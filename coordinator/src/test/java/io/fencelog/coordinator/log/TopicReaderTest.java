package io.fencelog.coordinator.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TopicReaderTest {
  private static final TopicPartition WRITES = new TopicPartition("writes", 0);

  private final MockConsumer<byte[], byte[]> kafka = new MockConsumer<>("none");
  @AutoClose private final TopicReader reader = new TopicReader(kafka, WRITES.topic());

  @BeforeEach
  void startAtZero() {
    kafka.updateBeginningOffsets(Map.of(WRITES, 0L));
  }

  @Test
  void theLastRecordIsFoundThoughTheTopicIsTrimmedDuringTheSearch() {
    kafka.schedulePollTask(
        () -> {
          kafka.updateBeginningOffsets(Map.of(WRITES, 9L));
          kafka.addRecord(new ConsumerRecord<>(WRITES.topic(), 0, 9, null, null));
        });

    assertThat(reader.lastBefore(10).offset()).isEqualTo(9);
  }

  @Test
  void anOffsetThatIsOutOfRangeForAnotherReasonIsReported() {
    var truncated = new OffsetOutOfRangeException(Map.of(WRITES, 0L));
    kafka.setPollException(truncated);

    assertThatThrownBy(() -> reader.lastBefore(10)).isSameAs(truncated);
  }
}
