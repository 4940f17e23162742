package io.fencelog.client.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.header.Header;

/** A broker that takes every record at once, with the test playing the coordinator. */
final class FakeKafka {
  private static final Namespace NAMESPACE = Namespace.DEFAULT;
  private static final TopicPartition REPLIES = new TopicPartition(NAMESPACE.replies(), 0);

  private final BlockingQueue<ProducerRecord<byte[], byte[]>> hellos = new LinkedBlockingQueue<>();
  private final BlockingQueue<ProducerRecord<byte[], byte[]>> requests =
      new LinkedBlockingQueue<>();
  private final BlockingQueue<ConsumerRecord<byte[], byte[]>> replies = new LinkedBlockingQueue<>();
  private final Set<String> seen = new HashSet<>();
  int replySchemaId;
  private volatile WireSchema<Reply> replySchema;
  volatile Exception produceError;

  KafkaTransport transport() {
    var producer =
        new MockProducer<byte[], byte[]>() {
          @Override
          public synchronized Future<RecordMetadata> send(
              ProducerRecord<byte[], byte[]> record, Callback callback) {
            callback.onCompletion(null, record.value() == null ? null : produceError);
            (record.value() == null ? hellos : requests).add(record);
            return CompletableFuture.completedFuture(null);
          }
        };
    var consumer =
        new MockConsumer<byte[], byte[]>("latest") {
          @Override
          public synchronized ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
            try {
              var reply = replies.poll(10, TimeUnit.MILLISECONDS);
              return reply == null
                  ? ConsumerRecords.empty()
                  : new ConsumerRecords<>(Map.of(REPLIES, List.of(reply)), Map.of());
            } catch (InterruptedException e) {
              throw new InterruptException(e);
            }
          }
        };
    for (String topic : NAMESPACE.topics()) {
      consumer.updatePartitions(topic, List.of(new PartitionInfo(topic, 0, null, null, null)));
    }
    consumer.updateEndOffsets(Map.of(REPLIES, 0L));
    var settings = new KafkaSettings(Map.of("bootstrap.servers", "fake"));
    return new KafkaTransport(settings, NAMESPACE, producer, consumer, Batcher.inCallOrder());
  }

  ProducerRecord<byte[], byte[]> nextHello() throws InterruptedException {
    return hellos.take();
  }

  /** Answers the next hello, binding the four schemas to ids from this one up. */
  void greet(int firstId) throws InterruptedException {
    greet(firstId, RuleVersion.NEWEST);
  }

  void greet(int firstId, RuleVersion version) throws InterruptedException {
    var reply = new ConsumerRecord<>(REPLIES.topic(), 0, 0, nextHello().key(), new byte[0]);
    int id = firstId;
    for (WireSchema<?> schema : WireSchema.all(version)) {
      reply.headers().add(Protocol.SCHEMA_HEADER_PREFIX + id++, schema.text().getBytes(UTF_8));
    }
    replySchemaId = firstId + WireSchema.ALL.indexOf(WireSchema.REPLY);
    replySchema = WireSchema.REPLY.at(version);
    replies.add(reply);
  }

  ProducerRecord<byte[], byte[]> nextRequest() throws InterruptedException {
    return requests.take();
  }

  /** Skips resends, which a slow machine may cause at any time. */
  ProducerRecord<byte[], byte[]> nextNewRequest() throws InterruptedException {
    var request = nextRequest();
    return seen.add(new String(replyKey(request), UTF_8)) ? request : nextNewRequest();
  }

  void reply(ProducerRecord<byte[], byte[]> request, Outcome... outcomes) {
    send(request, new Reply(new String(request.key(), UTF_8), 1L, 0L, false, List.of(outcomes)));
  }

  void notice(ProducerRecord<byte[], byte[]> request, Outcome notice) {
    send(request, new Reply(null, 1L, 0L, false, List.of(notice)));
  }

  void deliver(byte[] key, byte[] value) {
    replies.add(new ConsumerRecord<>(REPLIES.topic(), 0, 0, key, value));
  }

  private void send(ProducerRecord<byte[], byte[]> request, Reply reply) {
    deliver(replyKey(request), replySchema.codec().frame(replySchemaId, reply));
  }

  private static byte[] replyKey(ProducerRecord<byte[], byte[]> request) {
    Header header = request.headers().lastHeader(Protocol.REPLY_KEY_HEADER);
    return header == null ? request.key() : header.value();
  }
}
