package io.fencelog.client.internal.kafka;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.ClientTransport;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.RecordStream;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Threads;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Sends commands to a namespace's log and matches the replies. One transport serves any number of
 * threads and principals, which is how the HTTP server uses it.
 *
 * <p>A command passes from its caller to the sending thread, which batches (see {@link Batcher}),
 * and its future completes on the receiving thread. Timeouts are found by a sweep between polls, so
 * no command has a timer.
 */
public final class KafkaTransport implements ClientTransport {
  private final KafkaSettings settings;
  private final Namespace namespace;
  private final Producer<byte[], byte[]> producer;
  private final Dispatcher dispatcher;
  private final BoundSchemas schemas = new BoundSchemas();
  private final ReplyReceiver receiver;

  KafkaTransport(
      KafkaSettings settings,
      Namespace namespace,
      Producer<byte[], byte[]> producer,
      Consumer<byte[], byte[]> consumer,
      Batcher batcher) {
    dispatcher = new Dispatcher(batcher);
    this.settings = settings;
    this.namespace = namespace;
    this.producer = producer;
    byte[] random = new byte[12];
    new SecureRandom().nextBytes(random);
    String prefix = Base64.getUrlEncoder().encodeToString(random) + ".";
    var sender = new RequestSender(producer, namespace, prefix, dispatcher, schemas);
    receiver =
        new ReplyReceiver(
            consumer, namespace, settings.bootstrapServers(), prefix, sender, dispatcher, schemas);
    Threads.named("fencelog-sender").newThread(sender).start();
    Threads.named("fencelog-receiver").newThread(receiver).start();
  }

  /**
   * Starts without waiting for Kafka or a coordinator. Commands queue until both answer.
   *
   * @throws FencelogException if Kafka rejects the properties
   */
  public static KafkaTransport start(Map<String, ?> kafkaProperties, Namespace namespace) {
    return start(kafkaProperties, namespace, Batcher.inCallOrder());
  }

  /**
   * As {@link #start}, for a server. A server promises its callers no order among concurrent
   * requests, so a release may overtake queued commands.
   */
  public static KafkaTransport startShared(Map<String, ?> kafkaProperties, Namespace namespace) {
    return start(kafkaProperties, namespace, Batcher.releasesFirst());
  }

  private static KafkaTransport start(
      Map<String, ?> kafkaProperties, Namespace namespace, Batcher batcher) {
    var settings = new KafkaSettings(kafkaProperties);
    Producer<byte[], byte[]> producer = settings.producer();
    try {
      return new KafkaTransport(
          settings, namespace, producer, settings.consumer(settings::forReplies), batcher);
    } catch (RuntimeException e) {
      discard(producer);
      throw e;
    }
  }

  /**
   * Takes a reply or notice straight from a coordinator in this process, if its key is one of this
   * transport's, and says whether it was. Futures then complete on the calling thread.
   */
  public boolean takeReply(byte[] key, Reply reply, int ruleVersion) {
    return receiver.take(key, reply, ruleVersion);
  }

  /** Whether a coordinator has ever answered. */
  public boolean isReady() {
    return receiver.greeted.isDone();
  }

  /**
   * Waits until a coordinator has answered.
   *
   * @throws UnavailableException if Kafka or the coordinator stays silent
   * @throws FencelogException at once, if the namespace is missing or Kafka denies access
   */
  @Override
  public void awaitReady(Duration timeout) throws InterruptedException {
    long start = System.nanoTime();
    while (true) {
      try {
        receiver.greeted.get(50, TimeUnit.MILLISECONDS);
        return;
      } catch (TimeoutException | ExecutionException notYet) {
        FencelogException fault = receiver.fault;
        if (fault != null) {
          throw new FencelogException(String.valueOf(fault.getMessage()), fault.getCause());
        } else if (System.nanoTime() - start >= timeout.toNanos()) {
          throw new UnavailableException(receiver.trouble());
        }
      }
    }
  }

  /**
   * Applies backpressure: blocks until the queue has room or the timeout passes, and returns
   * whether there is room. Callers that cannot block skip this; for them, {@link #send} fails at
   * once when the queue is several times over this limit.
   */
  @Override
  public boolean awaitRoom(Duration timeout) throws InterruptedException {
    return dispatcher.awaitRoom(timeout);
  }

  /** Waits until every command has its answer, and says whether they have. */
  @Override
  public boolean awaitAnswers(Duration timeout) throws InterruptedException {
    return dispatcher.awaitEmpty(timeout);
  }

  @Override
  public CompletableFuture<Answer> send(Command command, Call call) {
    return send(command, call, Map.of());
  }

  /** Sends a command in a record of its own, with these headers. */
  public CompletableFuture<Answer> send(Command command, Call call, Map<String, byte[]> headers) {
    return dispatcher.submit(command, call, headers);
  }

  @Override
  public void onNotice(java.util.function.Consumer<Outcome> listener) {
    receiver.listeners.add(listener);
  }

  @Override
  public CompletableFuture<Position> position(Call call) {
    Command command = Commands.of(CommandKind.INSPECT, "fencelog/position");
    return send(command, call.withKey(UUID.randomUUID().toString()))
        .thenApply(
            answer -> {
              if (answer.refused()) {
                throw Refusals.exception(command, answer.outcome());
              }
              // A write that is called after this answer goes in a later record.
              return new Position(answer.position(), Integer.MAX_VALUE);
            });
  }

  /** Reads the accepted writes after a position, with a Kafka consumer of its own. */
  public Tail<Write> writes(Position after) {
    return tail(namespace.writes(), WireSchema.WRITE, Position::of, after);
  }

  /** Reads the events after a position, with a Kafka consumer of its own. */
  public Tail<Event> events(Position after) {
    return tail(namespace.events(), WireSchema.EVENT, Position::of, after);
  }

  @Override
  public RecordStream<Write> writes(Position after, String prefix) {
    return writes(after);
  }

  @Override
  public RecordStream<Event> events(Position after, String prefix) {
    return events(after);
  }

  /** Fails whatever is unanswered, and does not wait for it. */
  @Override
  public void close() {
    dispatcher.close();
    receiver.stop();
    discard(producer);
  }

  /**
   * Closes the producer on another thread, and waits only briefly. Even a forced close blocks for
   * the request timeout if a handshake with an unresponsive broker is under way.
   */
  private static void discard(Producer<?, ?> producer) {
    Thread closer = Threads.named("fencelog-closer").newThread(() -> producer.close(Duration.ZERO));
    closer.start();
    try {
      closer.join(500);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private <T extends SpecificRecordBase> Tail<T> tail(
      String topic, WireSchema<T> wire, Function<T, Position> position, Position after) {
    return new Tail<>(
        settings.consumer(settings::forTail),
        new TopicPartition(topic, 0),
        value -> decode(wire, value),
        receiver.hellosAnswered::get,
        position,
        after);
  }

  private <T extends SpecificRecordBase> @Nullable T decode(WireSchema<T> wire, byte[] value) {
    T record = schemas.decode(wire, value);
    if (record == null) {
      receiver.helloAgain();
    }
    return record;
  }
}
