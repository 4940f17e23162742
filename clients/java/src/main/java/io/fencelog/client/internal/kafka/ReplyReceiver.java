package io.fencelog.client.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.client.FencelogException;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The receiving thread. It finds the namespace's topics, seeks to the end of one reply partition,
 * and sends the hello handshake. From then on it dispatches replies and notices, and checks for
 * timeouts between polls. It keeps running after any fault, because a broker, an ACL or a namespace
 * can be restored.
 */
final class ReplyReceiver implements Runnable {
  private static final Logger log = LoggerFactory.getLogger(ReplyReceiver.class);
  private static final Duration SWEEP = Duration.ofMillis(100);

  /**
   * The poll timeout while no command awaits an answer. A command that is submitted during such a
   * poll may time out this much late.
   */
  private static final Duration REST = Duration.ofMillis(500);

  private static final Duration LOOK_UP = Duration.ofSeconds(1);
  private static final long MAX_HELLO_PAUSE = TimeUnit.SECONDS.toNanos(8);

  final List<java.util.function.Consumer<Outcome>> listeners = new CopyOnWriteArrayList<>();

  /** Completes at the first answer to a hello. */
  final CompletableFuture<Void> greeted = new CompletableFuture<>();

  final AtomicLong hellosAnswered = new AtomicLong();

  /** The current fault, if it is one that waiting is unlikely to fix. */
  volatile @Nullable FencelogException fault;

  private final Consumer<byte[], byte[]> consumer;
  private final Namespace namespace;
  private final String servers;
  private final byte[] keyPrefix;
  private final RequestSender sender;
  private final Dispatcher dispatcher;
  private final BoundSchemas schemas;
  private volatile boolean stopped;
  private volatile boolean positioned;
  private volatile boolean helloWanted = true;
  private volatile boolean helloInFlight;
  private volatile int announcedVersion = 1;
  private long helloPause;
  private long helloAt = System.nanoTime();
  private long sweptAt = System.nanoTime();

  ReplyReceiver(
      Consumer<byte[], byte[]> consumer,
      Namespace namespace,
      String servers,
      String keyPrefix,
      RequestSender sender,
      Dispatcher dispatcher,
      BoundSchemas schemas) {
    this.consumer = consumer;
    this.namespace = namespace;
    this.servers = servers;
    this.keyPrefix = keyPrefix.getBytes(UTF_8);
    this.sender = sender;
    this.dispatcher = dispatcher;
    this.schemas = schemas;
  }

  @Override
  @SuppressWarnings("deprecation") // Before 4.1, kafka-clients has no CloseOptions.
  public void run() {
    while (!stopped) {
      try {
        if (positioned) {
          greet();
          consumer.poll(helloWanted || dispatcher.isBusy() ? SWEEP : REST).forEach(this::receive);
        } else {
          takePosition();
        }
      } catch (WakeupException | RetriableException e) {
        log.debug("No word from Kafka yet", e);
      } catch (RuntimeException e) {
        report(e);
        LockSupport.parkNanos(LOOK_UP.toNanos() / 2);
      }
      if (System.nanoTime() - sweptAt >= SWEEP.toNanos() / 2) {
        sweptAt = System.nanoTime();
        dispatcher.sweep(this::trouble);
      }
    }
    consumer.close(Duration.ZERO);
  }

  void stop() {
    stopped = true;
    consumer.wakeup();
  }

  /**
   * Asks for the schemas again, because a record had an unknown id or the rule version has changed.
   */
  void helloAgain() {
    helloWanted = true;
  }

  /** The likeliest reason why no answer comes. */
  String trouble() {
    FencelogException known = fault;
    if (known != null) {
      return String.valueOf(known.getMessage());
    } else if (!positioned) {
      return "cannot reach Kafka at " + servers + "; check the address and the security settings";
    } else if (!greeted.isDone()) {
      return "no coordinator answers for namespace '"
          + namespace
          + "'; start one with 'fencelog serve'";
    }
    return "Kafka at "
        + servers
        + " or the coordinator of '"
        + namespace
        + "' is down or overloaded";
  }

  private void takePosition() {
    // The consumer checks that the topics exist, because a producer's metadata request can make a
    // broker create the topic.
    boolean hasLog = !consumer.partitionsFor(namespace.commands(), LOOK_UP).isEmpty();
    int partitions = consumer.partitionsFor(namespace.replies(), LOOK_UP).size();
    if (!hasLog || partitions == 0) {
      throw new FencelogException(
          "there is no namespace '%s' at %s; create it with 'fencelog init'"
              .formatted(namespace, servers));
    }
    fault = null;
    if (consumer.assignment().isEmpty()) {
      // The last partition carries the coordinators' heartbeats, which would only wake this thread.
      int chosen = ThreadLocalRandom.current().nextInt(Math.max(1, partitions - 1));
      consumer.assign(List.of(new TopicPartition(namespace.replies(), chosen)));
      consumer.seekToEnd(consumer.assignment());
      sender.replyTo(chosen);
    }
    // seekToEnd is lazy. If it were resolved only at the first poll, it could skip the first reply.
    consumer.position(consumer.assignment().iterator().next(), LOOK_UP);
    positioned = true;
  }

  private void greet() {
    long now = System.nanoTime();
    if (!helloWanted || helloInFlight || now - helloAt < helloPause) {
      return;
    }
    helloAt = now;
    helloPause = Math.min(MAX_HELLO_PAUSE, Math.max(LOOK_UP.toNanos(), 2 * helloPause));
    helloInFlight = true;
    try {
      sender.hello(
          (metadata, error) -> {
            helloInFlight = false;
            if (error != null && !(error instanceof RetriableException)) {
              report(error);
            }
          });
    } catch (RuntimeException e) {
      helloInFlight = false;
      throw e;
    }
  }

  private void receive(ConsumerRecord<byte[], byte[]> record) {
    String rest = ownSuffix(record.key());
    if (rest == null) {
      return;
    }
    try {
      Header version = record.headers().lastHeader(Protocol.RULE_VERSION_HEADER);
      if (version != null) {
        announced(Integer.parseInt(new String(version.value(), UTF_8)));
      }
      if (rest.equals(RequestSender.HELLO)) {
        schemas.learn(record.headers());
        helloWanted = false;
        hellosAnswered.incrementAndGet();
        helloPause = LOOK_UP.toNanos();
        fault = null;
        dispatcher.open(schemas.version());
        greeted.complete(null);
      } else {
        dispatch(Long.parseLong(rest), schemas.decode(WireSchema.REPLY, record.value()));
      }
    } catch (FencelogException e) {
      report(e);
    } catch (RuntimeException e) {
      log.warn("Skipped an unreadable reply at offset {}", record.offset(), e);
    }
  }

  /** As {@link KafkaTransport#takeReply}. */
  boolean take(byte[] key, Reply reply, int ruleVersion) {
    String rest = ownSuffix(key);
    if (rest == null) {
      return false;
    }
    try {
      announced(ruleVersion);
      dispatch(Long.parseLong(rest), reply);
    } catch (RuntimeException e) {
      log.warn("Skipped the reply at position {}", reply.getPosition(), e);
    }
    return true;
  }

  /** What follows this transport's prefix in a reply's key, or null if the reply is another's. */
  private @Nullable String ownSuffix(byte @Nullable [] key) {
    int length = keyPrefix.length;
    return key == null
            || key.length <= length
            || !Arrays.equals(key, 0, length, keyPrefix, 0, length)
        ? null
        : new String(key, length, key.length - length, UTF_8);
  }

  private void announced(int ruleVersion) {
    if (ruleVersion > announcedVersion) {
      announcedVersion = ruleVersion;
      helloAgain();
    }
  }

  private void dispatch(long number, @Nullable Reply reply) {
    if (reply == null || reply.getOutcomes().get(0).getCode() == Code.UNKNOWN_SCHEMA) {
      // The request stays unanswered, so it is resent once the ids are known.
      helloAgain();
      return;
    }
    if (fault != null) {
      fault = null;
    }
    Outcome first = reply.getOutcomes().get(0);
    // A notice has no request id. Nor has the refusal of an invalid request id, but that has a
    // code.
    if (reply.getRequestId() == null && first.getCode() == null) {
      listeners.forEach(listener -> listener.accept(first));
    } else {
      dispatcher.replied(number, reply);
    }
  }

  private void report(Exception error) {
    var now =
        error instanceof FencelogException known
            ? known
            : new FencelogException(
                "cannot use namespace '%s' at %s: %s"
                    .formatted(namespace, servers, KafkaSettings.rootMessage(error)),
                error);
    if (fault == null && greeted.isDone() && !stopped) {
      log.warn("{}", now.getMessage());
    }
    fault = now;
  }
}
