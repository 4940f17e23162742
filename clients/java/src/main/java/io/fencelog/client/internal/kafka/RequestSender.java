package io.fencelog.client.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import java.util.List;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Turns requests into records. It has a thread of its own because a producer's send can block. */
final class RequestSender implements Runnable {
  /** The suffix of a hello's key. In a request's key, the batch number takes its place. */
  static final String HELLO = "hello";

  private final Producer<byte[], byte[]> producer;
  private final String topic;
  private final String keyPrefix;
  private final Exchange exchange;
  private final BoundSchemas schemas;
  private volatile byte[] replyPartition = {};

  RequestSender(
      Producer<byte[], byte[]> producer,
      Namespace namespace,
      String keyPrefix,
      Exchange exchange,
      BoundSchemas schemas) {
    this.producer = producer;
    this.topic = namespace.commands();
    this.keyPrefix = keyPrefix;
    this.exchange = exchange;
    this.schemas = schemas;
  }

  void replyTo(int partition) {
    replyPartition = Integer.toString(partition).getBytes(UTF_8);
  }

  @Override
  public void run() {
    for (List<Batch> ready = exchange.take(); ready != null; ready = exchange.take()) {
      ready.forEach(this::send);
    }
  }

  /** Asks for the namespace's schemas. */
  void hello(Callback callback) {
    var record = record(keyPrefix + HELLO, null);
    record.headers().add(Protocol.HELLO_HEADER, new byte[0]);
    var unused = producer.send(record, callback);
  }

  private void send(Batch batch) {
    Pending first = batch.commands.get(0);
    if (!schemas.version().isAtLeast(first.needs)) {
      exchange.refuse(
          batch,
          "this needs rule version %1$s: run `fencelog configure --rule-version %1$s`"
              .formatted(first.needs.number()));
      return;
    }
    try {
      String replyKey = keyPrefix + batch.number;
      String callersId = batch.alone ? first.attemptKey() : null;
      var record = record(callersId == null ? replyKey : callersId, schemas.frame(batch.request()));
      first.headers.forEach(record.headers()::add);
      if (callersId != null) {
        record.headers().add(Protocol.REPLY_KEY_HEADER, replyKey.getBytes(UTF_8));
      }
      var unused = producer.send(record, (metadata, error) -> exchange.produced(batch, error));
    } catch (RuntimeException e) {
      exchange.produced(batch, e);
    }
  }

  private ProducerRecord<byte[], byte[]> record(String id, byte @Nullable [] value) {
    var record = new ProducerRecord<>(topic, 0, id.getBytes(UTF_8), value);
    record.headers().add(Protocol.REPLY_PARTITION_HEADER, replyPartition);
    return record;
  }
}
