package io.fencelog.coordinator.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.testing.MemoryStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ScratchStoreTest {
  @Test
  void behavesLikeAMapAcrossSpills() {
    var random = new Random(7);
    var model = new MemoryStore();
    try (var store = new ScratchStore()) {
      for (int i = 0; i < 3_000; i++) {
        byte[] key = key(random);
        int choice = random.nextInt(100);
        if (choice < 60) {
          // The large ones overfill the buffer before the first scan.
          byte[] value = new byte[choice < 10 ? 1 << 20 : choice];
          value[0] = (byte) i;
          store.put(key, value);
          model.put(key, value);
        } else if (choice < 75) {
          store.delete(key);
          model.delete(key);
        } else if (choice < 98 || i < 2_000) {
          assertThat(Arrays.equals(store.get(key), model.get(key))).as("step %s", i).isTrue();
        } else {
          byte[] to = {(byte) (key[0] + random.nextInt(2)), 100};
          assertThat(rows(store, key, to)).isEqualTo(rows(model, key, to));
        }
      }
    }
  }

  private static byte[] key(Random random) {
    return new byte[] {(byte) ('A' + random.nextInt(5)), (byte) random.nextInt(100)};
  }

  private static List<String> rows(Store store, byte[] from, byte[] to) {
    List<String> rows = new ArrayList<>();
    store.scan(from, to, (key, row) -> rows.add(Arrays.toString(key) + row.length + "/" + row[0]));
    return rows;
  }
}
