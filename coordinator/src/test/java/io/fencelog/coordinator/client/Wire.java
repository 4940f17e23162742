package io.fencelog.coordinator.client;

import io.fencelog.coordinator.testing.Relay;
import io.fencelog.schemas.Namespace;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One client's link to Kafka or to an HTTP server, which a test can cut in either direction. */
final class Wire implements AutoCloseable {
  volatile boolean losesRequests;
  volatile boolean losesReplies;
  final AtomicInteger requests = new AtomicInteger();
  final AtomicInteger lostReplies = new AtomicInteger();

  private final @Nullable Relay relay;

  Wire(Served served) {
    relay = served.via == Served.Via.HTTP ? new Relay(served.url(), this::carries) : null;
  }

  private boolean carries(boolean toServer, String text) {
    if (toServer && text.matches("(?s)(GET|POST) /.*")) {
      requests.incrementAndGet();
    } else if (!toServer && losesReplies) {
      lostReplies.incrementAndGet();
      return false;
    }
    return !(toServer && losesRequests);
  }

  @Override
  public void close() {
    if (relay != null) {
      relay.close();
    }
  }

  /** What to connect with. */
  Map<String, Object> properties() {
    return relay != null
        ? Map.of("fencelog.url", relay.url())
        : Map.of("interceptor.classes", List.of(Tap.class), "wire", this);
  }

  /** Made by Kafka, once for the producer and once for the consumer. */
  public static final class Tap
      implements ProducerInterceptor<byte[], byte[]>, ConsumerInterceptor<byte[], byte[]> {
    private Wire wire;

    @Override
    public void configure(Map<String, ?> config) {
      wire = (Wire) config.get("wire");
    }

    @Override
    public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
      wire.requests.incrementAndGet();
      if (!wire.losesRequests) {
        return record;
      }
      // An interceptor cannot drop a record, but with no key every reader of replies skips it.
      var namespace = new Namespace(record.topic().substring(0, record.topic().indexOf('.')));
      return new ProducerRecord<>(namespace.replies(), 0, null, null);
    }

    @Override
    public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
      if (!wire.losesReplies) {
        return records;
      }
      wire.lostReplies.addAndGet(records.count());
      return ConsumerRecords.empty();
    }

    @Override
    public void onAcknowledgement(RecordMetadata metadata, Exception exception) {}

    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

    @Override
    public void close() {}
  }
}
