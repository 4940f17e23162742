package io.fencelog.coordinator.streams;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.CompactionStyle;
import org.rocksdb.CompressionType;
import org.rocksdb.Options;

/**
 * Tunes RocksDB for a state that is much larger than its busy part. Kafka Streams' own bounds on
 * memory (three 16 MiB write buffers and a 50 MiB cache) and its Bloom filter stay.
 */
public final class RocksDbOptions implements RocksDBConfigSetter {
  @Override
  public void setConfig(String storeName, Options options, Map<String, Object> configs) {
    // A look-up that finds nothing, as for each new resource, can then skip the write buffer.
    options.setMemtablePrefixBloomSizeRatio(0.05);
    options.setMemtableWholeKeyFiltering(true);
    // Universal compaction would rewrite every past resource to drop the forgotten requests.
    options.setCompactionStyle(CompactionStyle.LEVEL);
    options.setCompressionType(CompressionType.LZ4_COMPRESSION);
  }

  @Override
  public void close(String storeName, Options options) {}
}
