package io.fencelog.coordinator.streams;

import io.fencelog.avro.Event;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.failover.Membership;
import io.fencelog.coordinator.failover.PeerChannel;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.metrics.StepMeters;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.tools.admin.LeaseCapacity;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Progress;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies each record of the log to the rules. The state, the events and the writes commit together
 * in Kafka Streams' transaction. Replies do not wait for it: the command is already durable, and
 * whoever applies it again after a crash decides the same. The price is that a reply can come
 * before its record in the writes topic, or come twice.
 */
@SuppressWarnings("NullAway.Init") // Kafka Streams calls init before anything else.
final class CommandProcessor implements Processor<byte[], byte[], byte[], byte[]> {
  private static final Logger LOG = LoggerFactory.getLogger(CommandProcessor.class);
  private static final String WRITES = "writes";
  private static final String EVENTS = "events";

  /** Keeps outputs in one order for consumers, even if someone adds partitions to their topic. */
  @SuppressWarnings("removal") // The interface's only abstract method.
  private static final StreamPartitioner<byte[], byte[]> FIRST_PARTITION =
      (topic, key, value, partitions) -> Optional.of(Set.of(0));

  /**
   * The processor's collaborators. They outlive it, since each takeover starts a new processor.
   *
   * @param namespaces how many share this process
   * @param reported the last offset that was reported to the metrics and the listener, by this
   *     instance or a previous coordinator
   * @param stepLock held while the state changes
   */
  record Parts(
      Cluster cluster,
      Admin admin,
      LogGuard guard,
      DecisionGate gate,
      ReplySender replies,
      Ticker ticker,
      SchemaBinder binder,
      Role role,
      StepMeters meters,
      Membership membership,
      PeerChannel peers,
      CoordinatorListener listener,
      int namespaces,
      AtomicLong reported,
      Object stepLock) {}

  private final Parts parts;
  private final StreamsClients clients;
  private ProcessorContext<byte[], byte[]> context;
  private StreamsStore state;
  private Store store;
  private Rules rules;
  private CommitPolicy commits;
  private long publishedThrough;

  /** The last record that the state applied, until it has been checked against the log. */
  private @Nullable Progress unverified;

  private boolean genesisChecked;
  private @Nullable Quotas quotasChecked;

  private CommandProcessor(Parts parts, StreamsClients clients) {
    this.parts = parts;
    this.clients = clients;
  }

  static Topology topology(Parts parts, StreamsClients clients, StateFolder folder) {
    var namespace = parts.cluster().namespace();
    var in = new ByteArrayDeserializer();
    var out = new ByteArraySerializer();
    return new Topology()
        .addSource("commands", in, in, namespace.commands())
        .addProcessor("rules", () -> new CommandProcessor(parts, clients), "commands")
        .addStateStore(new StreamsStore.Builder(folder), "rules")
        .addSink(WRITES, namespace.writes(), out, out, FIRST_PARTITION, "rules")
        .addSink(EVENTS, namespace.events(), out, out, FIRST_PARTITION, "rules");
  }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    if (context.taskId().partition() != 0) {
      throw parts.guard().secondPartition();
    }
    this.context = context;
    commits = new CommitPolicy(context, parts.cluster(), () -> state.flushCache());
    state = context.getStateStore(StreamsStore.NAME);
    state.replica().verifyBeforeDeciding(parts.guard()::lastChange);
    store = state.replica().store();
    rules = new Rules(store, parts.meters());
    unverified = rules.progress().orElse(null);
    parts.guard().checkState(store, unverified == null);
    genesisChecked = false;
    rules.genesis().ifPresent(parts.guard()::checkGenesis);
    publishedThrough =
        unverified == null
            ? new OutputWatermark(parts.cluster(), parts.admin(), clients).find()
            : OutputWatermark.load(store);
    if (unverified == null && publishedThrough >= 0) {
      // Renewals publish no output, so only the group's committed offset shows which of them were
      // already decided after the last event.
      parts.reported().accumulateAndGet(clients.committedOffset().orElse(0) - 1, Math::max);
    }
    long offset = unverified == null ? 0 : unverified.getOffset();
    parts.gate().resumeAfter(unverified == null ? -1 : offset);
    clients.readLogFrom(offset);
    parts.role().activate(offset, rules.leaseCounts());
  }

  @Override
  public void process(Record<byte[], byte[]> next) {
    long offset = context.recordMetadata().orElseThrow().offset();
    var record =
        new LogRecord(
            offset, next.timestamp(), next.key(), Records.headers(next.headers()), next.value());
    if (unverified != null) {
      if (offset != unverified.getOffset() || record.checksum() != unverified.getChecksum()) {
        throw parts
            .guard()
            .markUnusable(
                "no longer has the record that was decided at offset " + unverified.getOffset());
      }
      unverified = null;
    } else if (rules.progress().isEmpty()) {
      parts.guard().beginState(store);
      OutputWatermark.save(store, publishedThrough);
    }

    Decision decision = apply(record);
    // A broker refuses a record that is stamped more than an hour ahead of its own clock. Either
    // this clock or that of the log's leader may be wrong, so the outputs get the earlier one.
    long timestamp = Math.min(record.appendTime(), System.currentTimeMillis());
    state.endStep(timestamp);
    commits.after(decision);
    Genesis genesis = rules.genesis().orElse(null);
    if (genesis == null) {
      return;
    }
    if (!genesisChecked) {
      parts.guard().checkGenesis(genesis);
      genesisChecked = true;
      // A rebuild replays records that were decided before, so their timestamp type is not checked.
      parts.gate().resumeAfter(publishedThrough - genesis.getBase());
    }
    Settings settings = genesis.getSettings();
    if (genesis.getBase() + offset > publishedThrough) {
      publish(decision, settings, timestamp);
    }
    parts.ticker().schedule(rules.nextDueInMs(), record.key() == null, settings);
    checkHeap(rules.quotas());
  }

  private void checkHeap(@Nullable Quotas quotas) {
    if (quotas != null && !quotas.equals(quotasChecked)) {
      quotasChecked = quotas;
      LeaseCapacity.shortfall(
              parts.cluster().namespace(),
              quotas,
              Runtime.getRuntime().maxMemory(),
              parts.namespaces())
          .ifPresent(finding -> LOG.warn("Short of heap: {}: {}", finding.text(), finding.fix()));
    }
  }

  /**
   * After an aborted transaction or a rebuild, a record is applied again but reported only once.
   */
  private Decision apply(LogRecord record) {
    long offset = record.offset();
    boolean firstTime =
        offset > parts.reported().get()
            && rules.genesis().map(Genesis::getBase).orElse(0L) + offset > publishedThrough;
    Decision decision;
    parts.meters().begin(firstTime);
    synchronized (parts.stepLock()) {
      decision = rules.apply(record);
    }
    parts
        .meters()
        .end(decision, rules.leaseCounts(), System.currentTimeMillis() - record.appendTime());
    parts.role().applied(offset);
    if (firstTime) {
      parts.reported().set(offset);
      for (Event event : decision.events()) {
        parts.listener().decided(event);
        parts.peers().announce(event);
      }
    }
    return decision;
  }

  private void publish(Decision decision, Settings settings, long timestamp) {
    for (Decision.Delivery delivery : decision.deliveries()) {
      int version = settings.getRuleVersion();
      // The answer to a hello has headers, so it always goes through the topic.
      boolean taken =
          delivery.schemas().isEmpty()
              && parts
                  .listener()
                  .takeReply(delivery.address().getKey().array(), delivery.reply(), version);
      if (!taken) {
        parts.replies().send(delivery, rules.frame(delivery.reply()), version, timestamp);
      }
    }
    for (Write write : decision.writes()) {
      byte[] value = WireSchema.WRITE.frame(settings, write);
      context.forward(new Record<>(Records.key(write), value, timestamp), WRITES);
    }
    for (Event event : decision.events()) {
      byte[] value = WireSchema.EVENT.frame(settings, event);
      context.forward(new Record<>(Records.key(event), value, timestamp), EVENTS);
    }
    decision.unknownSchemaId().ifPresent(id -> parts.binder().bind(id, settings));
  }

  @Override
  public void close() {
    parts.role().deactivate();
    parts.meters().standDown();
    parts.ticker().pause();
  }
}
