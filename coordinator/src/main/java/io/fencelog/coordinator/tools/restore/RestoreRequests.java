package io.fencelog.coordinator.tools.restore;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.avro.TaskInfo;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Packs commands into requests that fit the log's limits and Kafka's, and appends them in order.
 */
final class RestoreRequests implements AutoCloseable {
  /** Under Kafka's default limit on a record. The largest command fits by itself. */
  private static final int MAX_REQUEST_BYTES = 900_000;

  private static final int COMMAND_OVERHEAD_BYTES = 96;

  private final String topic;
  private final Settings settings;
  private final Producer<byte[], byte[]> producer;
  private final String idPrefix = "restore-" + UUID.randomUUID() + "-";
  private final List<Command> batch = new ArrayList<>();
  private final AtomicReference<Exception> failure = new AtomicReference<>();
  private long batchBytes;
  private long requests;
  private long commands;

  RestoreRequests(Cluster cluster, Settings settings) {
    this.topic = cluster.namespace().commands();
    this.settings = settings;
    this.producer = cluster.producer(Map.of(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, true));
  }

  void add(Command command) {
    long bytes = size(command);
    if (batch.size() == settings.getLimits().getMaxCommands()
        || batchBytes + bytes > MAX_REQUEST_BYTES) {
      send();
    }
    batch.add(command);
    batchBytes += bytes;
    commands++;
  }

  private static long size(Command command) {
    TaskInfo task = command.getTask();
    return task != null
        ? size(
            task.getValue(), command.getQueue(), task.getId(), task.getHolder(), task.getReason())
        : size(
            command.getValue(),
            command.getResource(),
            command.getKey(),
            command.getHolder(),
            command.getPrincipal());
  }

  private static long size(@Nullable ByteBuffer value, @Nullable String... names) {
    long bytes = value == null ? 0 : value.remaining();
    for (String name : names) {
      bytes += name == null ? 0 : Utils.utf8Length(name);
    }
    return bytes + COMMAND_OVERHEAD_BYTES;
  }

  /** How many commands have been added. */
  long commands() {
    return commands;
  }

  /** Whether a reply answers one of these requests. */
  boolean isAnsweredBy(Reply reply) {
    return reply.getRequestId() != null
        && reply.getRequestId().startsWith(idPrefix)
        && !reply.getRepeat();
  }

  /** Returns once Kafka has all that was added. */
  void flush() {
    send();
    producer.flush();
    requireNoFailure();
  }

  private void send() {
    requireNoFailure();
    if (batch.isEmpty()) {
      return;
    }
    byte[] id = (idPrefix + requests++).getBytes(UTF_8);
    byte[] value = WireSchema.REQUEST.frame(settings, new Request(batch, "", false));
    var unused =
        producer.send(
            new ProducerRecord<>(topic, 0, id, value), (sent, e) -> failure.compareAndSet(null, e));
    batch.clear();
    batchBytes = 0;
  }

  private void requireNoFailure() {
    Exception cause = failure.get();
    if (cause != null) {
      throw new OperatorException(
          "cannot write to %s: %s".formatted(topic, cause.getMessage()), cause);
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
