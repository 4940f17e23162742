package io.fencelog.coordinator.failover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the instances of a namespace tell each other: the active one's heartbeats and load, a
 * standby's probes (see {@link FailureDetector}), and news of each lease that was taken from its
 * holder.
 *
 * <p>These go through one partition of the replies topic, so they need no further topic, ACL or
 * route between the hosts. Each is a header on a record with no value. A client can choose the key
 * of its reply but not the headers, so it cannot forge one. Any of them may be lost.
 */
public final class PeerChannel implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeerChannel.class);
  static final String HEARTBEAT = "fencelog.peer.heartbeat";
  static final String ACTIVES = "fencelog.peer.actives";
  static final String RESIGNED = "fencelog.peer.resigned";
  private static final String PROBE = "fencelog.peer.probe";
  static final String LOSS = "fencelog.peer.loss";
  static final byte[] KEY = "fencelog.peer".getBytes(UTF_8);

  /** The last that `init` makes. It stays the same if an operator adds more. */
  static final int PARTITION = 15;

  private static final Duration POLL = Duration.ofMillis(50);

  private static final long LOAD_LIFE_MS = 2_000;

  /** How many namespaces the active coordinator's process decides, and when it said so. */
  private record Load(int actives, long heardAt) {}

  private final TopicPartition channel;
  private final Membership membership;
  private final BooleanSupplier ready;
  private final IntSupplier actives;
  private final java.util.function.Consumer<Event> losses;
  private final Producer<byte[], byte[]> producer;
  private final Consumer<byte[], byte[]> consumer;
  private final Thread thread = Threads.named("fencelog-peers").newThread(this::run);
  private final FailureDetector detector = new FailureDetector();
  private final String probePrefix = UUID.randomUUID() + " ";
  private final long origin = System.nanoTime();
  private volatile Load load = new Load(0, 0);
  private volatile boolean closed;

  /**
   * Starts to send or to listen.
   *
   * @param producer one whose sends never block. The channel closes it
   * @param ready whether this instance could take over quickly. If not, waiting for the active one
   *     is better
   * @param actives how many namespaces this process decides
   */
  public PeerChannel(
      Cluster cluster,
      int replyPartitions,
      Producer<byte[], byte[]> producer,
      Membership membership,
      BooleanSupplier ready,
      IntSupplier actives,
      java.util.function.Consumer<Event> losses) {
    this.channel =
        new TopicPartition(cluster.namespace().replies(), Math.min(PARTITION, replyPartitions - 1));
    this.membership = membership;
    this.ready = ready;
    this.actives = actives;
    this.losses = losses;
    this.producer = producer;
    consumer = cluster.withShortTimeouts().consumer(Duration.ofMillis(500));
    thread.start();
  }

  /** Passes an event on to every instance, this one included, if it takes a lease away. */
  public void announce(Event event) {
    if (event.getKind() == EventKind.REVOKED || event.getKind() == EventKind.TRANSFERRED) {
      losses.accept(event);
      send(new RecordHeader(LOSS, WireSchema.EVENT.oldestFor(event).codec().frame(0, event)));
    }
  }

  /** As {@link Balancer.Candidate#activesOfPeer}. */
  public int activesOfPeer() {
    Load last = load;
    return now() - last.heardAt() < LOAD_LIFE_MS ? last.actives() : 0;
  }

  private void run() {
    try {
      while (!closed) {
        String resigned = membership.takeResignation();
        if (resigned != null) {
          send(header(RESIGNED, resigned));
        }
        String self = membership.activeId();
        if (self == null) {
          listen();
        } else {
          stopListening();
          send(header(HEARTBEAT, self), header(ACTIVES, Integer.toString(actives.getAsInt())));
          Thread.sleep(FailureDetector.HEARTBEAT_MS);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      consumer.close(CloseOptions.timeout(Duration.ZERO));
    }
  }

  private void listen() throws InterruptedException {
    try {
      if (consumer.assignment().isEmpty()) {
        consumer.assign(List.of(channel));
        consumer.seekToEnd(List.of(channel));
      }
      consumer.poll(POLL).forEach(record -> record.headers().forEach(this::receive));
      String notRemoved = membership.takeFailedRemoval();
      if (notRemoved != null) {
        detector.removalFailed(notRemoved);
      }
      long now = now();
      if (ready.getAsBoolean() && detector.probeIsDue(now)) {
        send(header(PROBE, probePrefix + now));
      }
    } catch (KafkaException | MalformedException | NumberFormatException e) {
      LOG.debug("Cannot hear the other instances", e);
      stopListening();
      Thread.sleep(FailureDetector.HEARTBEAT_MS);
    }
  }

  private void stopListening() {
    detector.forget();
    if (!consumer.assignment().isEmpty()) {
      consumer.assign(List.of());
    }
  }

  private void receive(Header header) {
    switch (header.key()) {
      case HEARTBEAT -> detector.heard(new String(header.value(), UTF_8), now());
      case ACTIVES -> load = new Load(Integer.parseInt(new String(header.value(), UTF_8)), now());
      case RESIGNED -> detector.resigned(new String(header.value(), UTF_8));
      case LOSS -> losses.accept(WireSchema.EVENT.unframeAnyVersion(header.value()));
      case PROBE -> probeReturned(new String(header.value(), UTF_8));
      default -> {}
    }
  }

  private void probeReturned(String probe) {
    if (probe.startsWith(probePrefix)) {
      String silent =
          detector.probeReturned(Long.parseLong(probe.substring(probePrefix.length())), now());
      if (silent != null) {
        membership.remove(silent);
      }
    }
  }

  private static Header header(String name, String text) {
    return new RecordHeader(name, text.getBytes(UTF_8));
  }

  private void send(Header... headers) {
    var record =
        new ProducerRecord<byte[], byte[]>(
            channel.topic(), channel.partition(), KEY, null, List.of(headers));
    try {
      var unused = producer.send(record);
    } catch (KafkaException | IllegalStateException e) {
      LOG.debug("Cannot tell the other instances", e);
    }
  }

  private long now() {
    return NANOSECONDS.toMillis(System.nanoTime() - origin);
  }

  @Override
  public void close() {
    closed = true;
    producer.close(Duration.ZERO);
  }
}
