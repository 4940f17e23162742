package io.fencelog.client.internal.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.schemas.Framing;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** A record here is a schema id and a number, which serves as its position. */
class TailTest {
  private static final TopicPartition PARTITION = new TopicPartition("writes", 0);

  private final List<byte[]> topic = new ArrayList<>();
  private final MockConsumer<byte[], byte[]> consumer =
      new MockConsumer<>("none") {
        @Override
        public synchronized ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
          int from = (int) position(PARTITION);
          for (int at = from; at < Math.min(topic.size(), from + 100); at++) {
            addRecord(new ConsumerRecord<>(PARTITION.topic(), 0, at, null, topic.get(at)));
          }
          return super.poll(timeout);
        }
      };

  /** The ids that the answers to the coming hellos list. The last answer is repeated. */
  private final List<Set<Integer>> answers = new ArrayList<>(List.of(Set.of(1)));

  private final Set<Integer> known = new HashSet<>(Set.of(1));
  private final List<FencelogException> skipped = new ArrayList<>();
  private int misses;
  private int hellos;

  private Tail<Long> tail(Position after) {
    consumer.updateBeginningOffsets(Map.of(PARTITION, 0L));
    return new Tail<>(
        consumer, PARTITION, this::decode, () -> hellos, number -> new Position(number, 0), after);
  }

  /** A hello is answered at every other miss, so that the tail has to wait for it. */
  private Long decode(byte[] value) {
    if (known.contains(Framing.schemaId(value))) {
      return ByteBuffer.wrap(value).getLong(5);
    }
    if (++misses % 2 == 0) {
      known.addAll(answers.get(Math.min(hellos++, answers.size() - 1)));
    }
    return null;
  }

  private void append(byte[] value) {
    topic.add(value);
    consumer.updateEndOffsets(Map.of(PARTITION, (long) topic.size()));
  }

  private void append(int schemaId, long from, long to, int bytes) {
    for (long number = from; number < to; number++) {
      append(ByteBuffer.allocate(bytes).putInt(1, schemaId).putLong(5, number).array());
    }
  }

  private static List<Long> numbers(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  @Test
  void aLookBackReadsAShortTopicWholeAndOfLargeValuesOnlyTheLatestWithNoGap() throws Exception {
    append(1, 0, 50, 16);
    Tail<Long> tail = tail(Position.START);
    assertThat(tail.lookBack(1_000, 64_000, number -> number))
        .isEqualTo(new Tail.Recent<>(numbers(0, 50), 0));
    assertThat(tail.lookBack(40, 64_000, number -> number).records()).isEqualTo(numbers(10, 50));

    append(1, 50, 120, 1_000);
    Tail.Recent<Long> latest = tail.lookBack(1_000, 64_000, number -> number);
    assertThat(latest.since()).isNotZero();
    assertThat(latest.records())
        .hasSizeBetween(1, 64)
        .isEqualTo(numbers(120 - latest.records().size(), 120));
    append(1, 120, 121, 16);
    assertThat(tail.poll(Duration.ZERO)).containsExactly(120L);
  }

  @Test
  void aSubscriberGetsWhatPrecedesAForeignRecordAndThenAnError() throws Exception {
    append(1, 0, 2, 16);
    append(null);
    append(1, 2, 3, 16);
    Tail<Long> tail = tail(Position.START);
    assertThat(tail.poll(Duration.ZERO)).containsExactly(0L, 1L);
    assertThatThrownBy(() -> tail.poll(Duration.ZERO))
        .isExactlyInstanceOf(FencelogException.class)
        .hasMessage("cannot read offset 2 of writes: the record has no value");
  }

  @Test
  void foreignRecordsMisleadNeitherTheSearchForTheStartNorThatForTheEnd() throws Exception {
    append(1, 0, 1_500, 16);
    append(77, 9_000, 10_000, 16);
    append(1, 1_500, 1_502, 16);
    append(77, 9_000, 9_100, 16);
    append(null);
    Tail<Long> tail = tail(new Position(1_499, 0)).skippingForeignRecords(skipped::add);
    var read = new ArrayList<>(tail.poll(Duration.ofMinutes(1)));
    read.addAll(tail.poll(Duration.ZERO));
    assertThat(read).containsExactly(1_500L, 1_501L);
    assertThat(tail.seekToEnd()).isEqualTo(new Position(1_501, 0));
    assertThat(skipped).isNotEmpty();
  }

  @Test
  void aRecordOfANewVersionIsNotSkippedForAnAnswerThatPredatesIt() throws Exception {
    answers.add(Set.of(1, 2));
    append(1, 0, 1, 16);
    append(2, 1, 3, 16);
    Tail<Long> tail = tail(Position.START).skippingForeignRecords(skipped::add);
    assertThat(tail.poll(Duration.ZERO)).containsExactly(0L, 1L, 2L);
    assertThat(skipped).isEmpty();
  }
}
