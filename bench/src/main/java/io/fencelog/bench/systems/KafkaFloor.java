package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Operation;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Server;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.LongSerializer;

/**
 * The two Kafka hops of a request, with nothing decided between them: a record goes to a synced
 * topic on Fencelog's broker, and a consumer answers it on an unsynced one. Each operation is a
 * record of its own, and a cycle is two round trips.
 */
final class KafkaFloor implements JavaSubject {
  private static final String REQUESTS = "floor.requests";
  private static final String REPLIES = "floor.replies";

  private final DevServer dev;
  private final Map<Long, CompletableFuture<Boolean>> unanswered = new ConcurrentHashMap<>();
  private final AtomicLong ids = new AtomicLong();
  private final AtomicLong strays = new AtomicLong();
  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final KafkaProducer<Long, byte[]> requests;

  KafkaFloor(DevServer dev) {
    this.dev = dev;
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", dev.kafka()))) {
      var topics = List.of(topic(REQUESTS, 1), topic(REPLIES, Long.MAX_VALUE));
      Waits.result(admin.createTopics(topics).all().toCompletionStage().toCompletableFuture());
    }
    requests = producer("all");
    KafkaProducer<Long, byte[]> replies = producer("1");
    listen(REQUESTS, request -> send(replies, REPLIES, request.key(), new byte[8]));
    listen(REPLIES, reply -> answered(reply.key()));
    Waits.result(roundTrip());
  }

  private static NewTopic topic(String name, long flushEvery) {
    return new NewTopic(name, 1, (short) 1)
        .configs(Map.of("flush.messages", String.valueOf(flushEvery)));
  }

  private KafkaProducer<Long, byte[]> producer(String acks) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", dev.kafka(), "acks", acks, "linger.ms", 0, "batch.size", 64 << 10);
    var producer = new KafkaProducer<>(settings, new LongSerializer(), new ByteArraySerializer());
    closers.push(producer::close);
    return producer;
  }

  private void listen(String topic, Consumer<ConsumerRecord<Long, byte[]>> listener) {
    var consumer =
        new KafkaConsumer<>(
            Map.of("bootstrap.servers", dev.kafka()),
            new LongDeserializer(),
            new ByteArrayDeserializer());
    var partition = new TopicPartition(topic, 0);
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    Runnable loop =
        () -> {
          try (consumer) {
            while (true) {
              consumer.poll(Duration.ofSeconds(1)).forEach(listener);
            }
          } catch (WakeupException closed) {
            // The run is over.
          }
        };
    new Thread(loop, topic).start();
    closers.push(consumer::wakeup);
  }

  /** A record that is lost leaves its operation unanswered, which fails the run. */
  private static void send(KafkaProducer<Long, byte[]> via, String topic, long id, byte[] value) {
    var unused = via.send(new ProducerRecord<>(topic, 0, id, value));
  }

  private void answered(long id) {
    CompletableFuture<Boolean> answer = unanswered.remove(id);
    if (answer == null) {
      strays.incrementAndGet();
    } else {
      answer.complete(true);
    }
  }

  private CompletableFuture<Boolean> roundTrip() {
    long id = ids.incrementAndGet();
    var answer = new CompletableFuture<Boolean>();
    unanswered.put(id, answer);
    send(requests, REQUESTS, id, Values.next());
    return answer;
  }

  @Override
  public Server server() {
    return dev.server();
  }

  @Override
  public String versions() {
    return "the floor on that same broker";
  }

  @Override
  public Operation open(Workload workload, int level) {
    return workload == Workload.CYCLE
        ? (lane, index) -> roundTrip().thenCompose(first -> roundTrip())
        : (lane, index) -> roundTrip();
  }

  @Override
  public void verify() {
    require(strays.get() == 0, "replies to no request", strays);
  }

  @Override
  public void close() {
    closers.forEach(Runnable::run);
  }
}
