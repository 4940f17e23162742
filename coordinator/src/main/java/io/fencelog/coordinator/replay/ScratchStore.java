package io.fencelog.coordinator.replay;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Slice;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * A store for one replay, of any size, in bounded memory. Rows gather in hash maps, and spill to a
 * temporary RocksDB when those are full. There is a map for each first byte of a key, so that a
 * scan of one table spills no other. No key is empty.
 */
public final class ScratchStore implements Store, AutoCloseable {
  private static final long MAX_BUFFERED_BYTES = 48 << 20;
  private static final int ROW_OVERHEAD_BYTES = 112;
  private static final int LAST_BYTE = 0xff;
  private static final byte[] DELETED = new byte[0];

  private final List<Map<Bytes, byte[]>> buffers = new ArrayList<>();
  private final Path dir;
  private final BloomFilter filter;
  private final Options options;
  private final RocksDB disk;
  private long bufferedBytes;
  private boolean spilled;

  public ScratchStore() {
    for (int first = 0; first <= LAST_BYTE; first++) {
      buffers.add(new HashMap<>());
    }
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
    byte[] value = buffers.get(first(key)).get(Bytes.wrap(key));
    try {
      return value == DELETED ? null : value != null || !spilled ? value : disk.get(key);
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  @Override
  public void put(byte[] key, byte[] value) {
    byte[] old = buffers.get(first(key)).put(Bytes.wrap(key), value);
    bufferedBytes += value.length + (old == null ? key.length + ROW_OVERHEAD_BYTES : -old.length);
    if (bufferedBytes > MAX_BUFFERED_BYTES) {
      spill(0, LAST_BYTE);
    }
  }

  @Override
  public void delete(byte[] key) {
    put(key, DELETED);
  }

  @Override
  public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
    spill(first(from), first(to));
    // The bound saves walking over deleted rows that lie past the end.
    try (var end = new Slice(to);
        var bounded = new ReadOptions().setIterateUpperBound(end);
        var rows = disk.newIterator(bounded)) {
      rows.seek(from);
      while (rows.isValid() && visitor.test(rows.key(), rows.value())) {
        rows.next();
      }
      rows.status();
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  private static int first(byte[] key) {
    return Byte.toUnsignedInt(key[0]);
  }

  private void spill(int from, int through) {
    for (int first = from; first <= through; first++) {
      if (!buffers.get(first).isEmpty()) {
        spill(buffers.set(first, new HashMap<>()));
      }
    }
  }

  private void spill(Map<Bytes, byte[]> buffer) {
    try (var batch = new WriteBatch();
        var unlogged = new WriteOptions().setDisableWAL(true)) {
      for (var row : buffer.entrySet()) {
        bufferedBytes -= row.getKey().get().length + ROW_OVERHEAD_BYTES + row.getValue().length;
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
    spilled = true;
  }

  private static OperatorException failure(Exception cause) {
    return new OperatorException(
        "cannot keep the replay's state in the temporary folder: " + cause.getMessage(), cause);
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
