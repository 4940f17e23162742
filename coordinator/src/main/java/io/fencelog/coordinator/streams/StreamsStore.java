package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.rules.Store;
import java.util.Arrays;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.jspecify.annotations.Nullable;

/** A Kafka Streams store as the rules see it. Only the processor's can be written. */
final class StreamsStore implements Store {
  static final String NAME = "state";

  private final Supplier<? extends ReadOnlyKeyValueStore<Bytes, byte[]>> store;

  StreamsStore(Supplier<? extends ReadOnlyKeyValueStore<Bytes, byte[]>> store) {
    this.store = store;
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    return store.get().get(Bytes.wrap(key));
  }

  @Override
  public void put(byte[] key, byte[] value) {
    writable().put(Bytes.wrap(key), value);
  }

  @Override
  public void delete(byte[] key) {
    writable().put(Bytes.wrap(key), null); // The store's own delete reads the old value first.
  }

  @Override
  public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
    try (var rows = store.get().range(Bytes.wrap(from), Bytes.wrap(to))) {
      while (rows.hasNext()) {
        var row = rows.next();
        if (Arrays.equals(row.key.get(), to) || !visitor.test(row.key.get(), row.value)) {
          return;
        }
      }
    }
  }

  private KeyValueStore<Bytes, byte[]> writable() {
    return (KeyValueStore<Bytes, byte[]>) store.get();
  }
}
