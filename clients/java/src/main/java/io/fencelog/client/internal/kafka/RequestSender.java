package io.fencelog.client.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.internal.Refusals;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Turns requests into records. It has a thread of its own because a producer's send can block. */
final class RequestSender implements Runnable {
  /** The suffix of a hello's key. In a request's key, the batch number takes its place. */
  static final String HELLO = "hello";

  /** For how long a hello's answer is taken to show the log's rule version. */
  private static final long VERSION_FRESH_FOR = TimeUnit.SECONDS.toNanos(1);

  private final Producer<byte[], byte[]> producer;
  private final String topic;
  private final String keyPrefix;
  private final Dispatcher dispatcher;
  private final BoundSchemas schemas;
  private volatile byte[] replyPartition = {};
  private long askedVersionAt = System.nanoTime() - VERSION_FRESH_FOR;

  RequestSender(
      Producer<byte[], byte[]> producer,
      Namespace namespace,
      String keyPrefix,
      Dispatcher dispatcher,
      BoundSchemas schemas) {
    this.producer = producer;
    this.topic = namespace.commands();
    this.keyPrefix = keyPrefix;
    this.dispatcher = dispatcher;
    this.schemas = schemas;
  }

  void replyTo(int partition) {
    replyPartition = Integer.toString(partition).getBytes(UTF_8);
  }

  @Override
  public void run() {
    for (List<Batch> ready = dispatcher.take(); ready != null; ready = dispatcher.take()) {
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
    PendingCommand first = batch.commands.get(0);
    try {
      if (!schemas.version().isAtLeast(first.needs)) {
        refuseOrAskVersion(batch, first.needs);
        return;
      }
      String replyKey = keyPrefix + batch.number;
      String callersId = batch.alone ? first.attemptKey() : null;
      var record = record(callersId == null ? replyKey : callersId, schemas.frame(batch.request()));
      first.headers.forEach(record.headers()::add);
      if (callersId != null) {
        record.headers().add(Protocol.REPLY_KEY_HEADER, replyKey.getBytes(UTF_8));
      }
      var unused = producer.send(record, (metadata, error) -> dispatcher.produced(batch, error));
    } catch (RuntimeException e) {
      dispatcher.produced(batch, e);
    }
  }

  /**
   * Only a reply tells of a switch of version, so an idle client may be out of date. Unless it has
   * just heard, it sends a hello instead of the request, and decides when that is due for a resend.
   */
  private void refuseOrAskVersion(Batch batch, RuleVersion needs) {
    long now = System.nanoTime();
    batch.firstTriedAt = batch.sends == 0 ? now : batch.firstTriedAt;
    if (schemas.learntSince(batch.firstTriedAt - VERSION_FRESH_FOR)) {
      dispatcher.refuse(batch, Refusals.needs(needs));
      return;
    }
    if (now - askedVersionAt >= VERSION_FRESH_FOR) {
      askedVersionAt = now;
      hello((metadata, error) -> {});
    }
    dispatcher.produced(batch, null);
  }

  private ProducerRecord<byte[], byte[]> record(String id, byte @Nullable [] value) {
    var record = new ProducerRecord<>(topic, 0, id.getBytes(UTF_8), value);
    record.headers().add(Protocol.REPLY_PARTITION_HEADER, replyPartition);
    return record;
  }
}
