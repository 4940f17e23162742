package io.fencelog.coordinator.testing;

import io.fencelog.coordinator.rules.Store;
import java.util.function.BiPredicate;

/** Passes every call on, for a test to override the one that it cares about. */
public class ForwardingStore implements Store {
  private final Store store;

  public ForwardingStore(Store store) {
    this.store = store;
  }

  @Override
  public byte[] get(byte[] key) {
    return store.get(key);
  }

  @Override
  public void put(byte[] key, byte[] value) {
    store.put(key, value);
  }

  @Override
  public void delete(byte[] key) {
    store.delete(key);
  }

  @Override
  public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
    store.scan(from, to, visitor);
  }
}
