package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.util.function.ToLongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How far the writes and events topics had got when the state was last empty. For a new namespace
 * that is nowhere. If the changelog was lost, the state is rebuilt by applying the whole log again,
 * and what that gives up to here must not be published twice.
 */
final class Published {
  private static final Logger LOG = LoggerFactory.getLogger(Published.class);
  private static final byte[] ROW = "!published".getBytes(UTF_8);

  private Published() {}

  static long find(Cluster cluster, LogGuard guard) {
    return Math.max(
        last(
            cluster,
            guard,
            cluster.namespace().writes(),
            value -> WireSchema.WRITE.codec().unframe(value).getPosition()),
        last(
            cluster,
            guard,
            cluster.namespace().events(),
            value -> WireSchema.EVENT.codec().unframe(value).getPosition()));
  }

  private static long last(
      Cluster cluster, LogGuard guard, String topic, ToLongFunction<byte[]> position) {
    long end = guard.endOffset(topic);
    if (end == 0) {
      return -1;
    }
    try (var reader = new TopicReader(cluster, topic)) {
      for (var last = reader.lastBefore(end);
          last != null;
          last = reader.lastBefore(last.offset())) {
        try {
          Framing.schemaId(last.value());
          return position.applyAsLong(last.value());
        } catch (MalformedException e) {
          LOG.warn(
              "Passing over another producer's record in {} at offset {}", topic, last.offset());
        }
      }
      return -1;
    }
  }

  static long load(Store store) {
    byte[] row = store.get(ROW);
    return row == null ? -1 : ByteBuffer.wrap(row).getLong();
  }

  static void save(Store store, long position) {
    store.put(ROW, ByteBuffer.allocate(Long.BYTES).putLong(position).array());
  }
}
