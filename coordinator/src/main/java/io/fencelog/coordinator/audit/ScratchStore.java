package io.fencelog.coordinator.audit;

import io.fencelog.coordinator.rules.Store;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiPredicate;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * A store for one replay, of any size, in bounded memory. Rows gather in a hash map, and spill to a
 * temporary RocksDB when that is full.
 */
public final class ScratchStore implements Store, AutoCloseable {
  private static final long MAX_BUFFERED_BYTES = 48 << 20;
  private static final int ROW_OVERHEAD_BYTES = 112;
  private static final byte[] DELETED = new byte[0];

  private final Map<Bytes, byte[]> buffer = new HashMap<>();
  private final Path dir;
  private final BloomFilter filter;
  private final Options options;
  private final RocksDB disk;
  private long bufferedBytes;
  private boolean spilled;

  public ScratchStore() {
    RocksDB.loadLibrary();
    filter = new BloomFilter();
    options =
        new Options()
            .setCreateIfMissing(true)
            .setAvoidFlushDuringShutdown(true)
            .setTableFormatConfig(new BlockBasedTableConfig().setFilterPolicy(filter));
    try {
      dir = Files.createTempDirectory("fencelog-replay");
      disk = RocksDB.open(options, dir.toString());
    } catch (IOException | RocksDBException e) {
      throw failure(e);
    }
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    byte[] value = buffer.get(Bytes.wrap(key));
    try {
      return value == DELETED ? null : value != null || !spilled ? value : disk.get(key);
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  @Override
  public void put(byte[] key, byte[] value) {
    byte[] old = buffer.put(Bytes.wrap(key), value);
    bufferedBytes += value.length + (old == null ? key.length + ROW_OVERHEAD_BYTES : -old.length);
    if (bufferedBytes > MAX_BUFFERED_BYTES) {
      spill();
    }
  }

  @Override
  public void delete(byte[] key) {
    put(key, DELETED);
  }

  @Override
  public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
    spill();
    try (var rows = disk.newIterator()) {
      rows.seek(from);
      while (rows.isValid()
          && Arrays.compareUnsigned(rows.key(), to) < 0
          && visitor.test(rows.key(), rows.value())) {
        rows.next();
      }
    }
  }

  private void spill() {
    try (var batch = new WriteBatch();
        var unlogged = new WriteOptions().setDisableWAL(true)) {
      for (var row : buffer.entrySet()) {
        if (row.getValue() == DELETED) {
          batch.delete(row.getKey().get());
        } else {
          batch.put(row.getKey().get(), row.getValue());
        }
      }
      disk.write(unlogged, batch);
    } catch (RocksDBException e) {
      throw failure(e);
    }
    spilled |= !buffer.isEmpty();
    buffer.clear();
    bufferedBytes = 0;
  }

  private static UncheckedIOException failure(Exception cause) {
    return new UncheckedIOException(
        "cannot keep the replay's state in the temporary folder: " + cause.getMessage(),
        new IOException(cause));
  }

  @Override
  public void close() {
    disk.close();
    options.close();
    filter.close();
    try {
      Utils.delete(dir.toFile());
    } catch (IOException e) {
      throw failure(e);
    }
  }
}
