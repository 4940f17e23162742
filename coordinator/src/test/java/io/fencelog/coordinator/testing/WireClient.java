package io.fencelog.coordinator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Speaks the protocol with a bare producer and consumer: it neither retries nor renews. */
public final class WireClient implements AutoCloseable {

  private final Cluster cluster;
  private final Producer<byte[], byte[]> producer;
  private final Consumer<byte[], byte[]> consumer;
  private final List<Reply> replies = new ArrayList<>();

  public WireClient(Cluster cluster) {
    this.cluster = cluster;
    producer = cluster.producer(Map.of());
    consumer = cluster.consumer();
    var partition = List.of(new TopicPartition(cluster.namespace().replies(), 0));
    consumer.assign(partition);
    consumer.seekToBeginning(partition);
  }

  /** Sends a {@linkplain Commands#parse command} and waits for its outcome. */
  public Outcome ask(String command) {
    return ask(framed(command));
  }

  public Outcome ask(byte[] value) {
    String id = send(value);
    return await(reply -> id.equals(reply.getRequestId())).getOutcomes().get(0);
  }

  /** Sends a request under an id that may have been used before, and waits for a new reply. */
  public Reply ask(String id, byte[] value) {
    replies.removeIf(reply -> id.equals(reply.getRequestId()));
    produce(cluster.namespace().commands(), id.getBytes(UTF_8), value);
    return await(reply -> id.equals(reply.getRequestId()));
  }

  /** Appends a record to the log, and returns its request id. */
  public String send(byte[] value) {
    String id = UUID.randomUUID().toString();
    produce(cluster.namespace().commands(), id.getBytes(UTF_8), value);
    return id;
  }

  /** Sends the switch to these settings, without the checks of the operator's tool. */
  public void switchTo(Settings settings) {
    var record =
        new ProducerRecord<>(
            cluster.namespace().commands(),
            0,
            "switch".getBytes(UTF_8),
            MemoryLog.configure(settings));
    MemoryLog.entering(settings).forEach(record.headers()::add);
    produce(record);
  }

  public void produce(String topic, byte[] key, byte[] value) {
    produce(new ProducerRecord<>(topic, 0, key, value));
  }

  private void produce(ProducerRecord<byte[], byte[]> record) {
    try {
      producer.send(record).get();
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  public static byte[] framed(String... commands) {
    return MemoryLog.framed("", Arrays.stream(commands).map(Commands::parse).toList());
  }

  /** The first reply or notice, past or future, that matches. */
  public Reply await(Predicate<Reply> wanted) {
    long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();
    while (replies.stream().noneMatch(wanted) && System.nanoTime() < deadline) {
      consumer
          .poll(Duration.ofMillis(200))
          .forEach(record -> replies.add(WireSchema.REPLY.unframeAnyVersion(record.value())));
    }
    return replies.stream()
        .filter(wanted)
        .findFirst()
        .orElseThrow(() -> new AssertionError("no such reply among " + replies));
  }

  /** All that a topic has committed, once any open transaction has ended. */
  public <T extends SpecificRecordBase> List<T> committed(String topic, WireSchema<T> schema) {
    List<T> values = new ArrayList<>();
    try (var admin = cluster.admin();
        var reader = new TopicReader(cluster, topic)) {
      reader.range(reader.start(), cluster.endOffset(admin, topic));
      for (var record = reader.next(); record != null; record = reader.next()) {
        values.add(schema.unframeAnyVersion(record.value()));
      }
    }
    return values;
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
    consumer.close();
  }
}
