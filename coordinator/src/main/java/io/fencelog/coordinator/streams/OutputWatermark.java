package io.fencelog.coordinator.streams;

import static io.fencelog.coordinator.state.ReservedKeys.PUBLISHED;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.tools.admin.GenesisRecord;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import java.util.function.ToLongFunction;
import org.apache.kafka.clients.admin.Admin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a rebuild from publishing outputs twice. If the changelog was lost, the state is rebuilt by
 * applying the whole log again, and outputs up to the watermark are suppressed. The watermark is
 * the last position whose outputs were already in the writes and events topics when the state was
 * last empty, or -1 for a new namespace.
 */
final class OutputWatermark {
  private static final Logger LOG = LoggerFactory.getLogger(OutputWatermark.class);

  private final Cluster cluster;
  private final Admin admin;
  private final StreamsClients clients;

  OutputWatermark(Cluster cluster, Admin admin, StreamsClients clients) {
    this.cluster = cluster;
    this.admin = admin;
    this.clients = clients;
  }

  /** Finds the watermark in the output topics. Call it on the processing thread, at task start. */
  long find() {
    var namespace = cluster.namespace();
    return Math.max(
        last(namespace.writes(), value -> WireSchema.WRITE.unframeAnyVersion(value).getPosition()),
        last(namespace.events(), value -> WireSchema.EVENT.unframeAnyVersion(value).getPosition()));
  }

  private long last(String topic, ToLongFunction<byte[]> position) {
    long end = cluster.endOffset(admin, topic);
    if (end == 0) {
      return -1;
    }
    try (var reader = new TopicReader(cluster, topic)) {
      for (var last = reader.lastBefore(end);
          last != null;
          last = reader.lastBefore(last.offset())) {
        try {

          return position.applyAsLong(last.value());
        } catch (MalformedException e) {
          LOG.warn(
              "Passing over another producer's record in {} at offset {}", topic, last.offset());
        }
      }
      return reader.start() == 0 ? -1 : lastCommitted(topic);
    }
  }

  /**
   * Derives the watermark from the group's offset, which was committed with the outputs. It is the
   * only evidence left once retention has deleted them.
   */
  private long lastCommitted(String emptied) {
    OptionalLong next = clients.committedOffset();
    if (next.isEmpty()) {
      throw new OperatorException(
          ("the state has to be rebuilt from the log, but %s has been emptied and the group %s has"
                  + " no offset, so nothing says which outputs were published. With every"
                  + " coordinator stopped, run kafka-consumer-groups --group %s --topic %s"
                  + " --reset-offsets --execute, with --to-offset and the first record whose"
                  + " outputs are still wanted, or with --to-latest")
              .formatted(
                  emptied,
                  cluster.applicationId(),
                  cluster.applicationId(),
                  cluster.namespace().commands()));
    }
    try (var log = new TopicReader(cluster, cluster.namespace().commands())) {
      long base = log.start() > 0 ? 0 : GenesisRecord.find(log).map(Genesis::getBase).orElse(0L);
      return base + next.getAsLong() - 1;
    }
  }

  static long load(Store store) {
    byte[] row = store.get(PUBLISHED);
    return row == null ? -1 : ByteBuffer.wrap(row).getLong();
  }

  static void save(Store store, long position) {
    store.put(PUBLISHED, ByteBuffer.allocate(Long.BYTES).putLong(position).array());
  }
}
