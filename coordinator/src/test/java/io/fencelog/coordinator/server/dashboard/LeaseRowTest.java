package io.fencelog.coordinator.server.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.testing.MemoryLog;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.Test;

class LeaseRowTest {
  private final MemoryLog log = MemoryLog.withGenesis();
  private int rowsScanned;

  private class CountingStore implements Store {
    @Override
    public byte[] get(byte[] key) {
      return log.store.get(key);
    }

    @Override
    public void put(byte[] key, byte[] value) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void delete(byte[] key) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
      log.store.scan(
          from,
          to,
          (key, value) -> {
            rowsScanned++;
            return visitor.test(key, value);
          });
    }
  }

  @Test
  void waitersAreReadNoFurtherThanTheyAreCounted() {
    log.ask("acquire b holder=ada", "acquire c holder=ada");
    log.ask("acquire_all resources=a,b,c holder=set waitMs=60000");
    for (int n = 0; n < 300; n++) {
      log.ask("acquire b holder=w%s waitMs=60000".formatted(n));
    }
    var copy = StateAtPosition.of(new StateQueries(new CountingStore()));

    assertThat(LeaseRow.of(copy, copy.state().leases().page(2).rows(), Caller.ANONYMOUS))
        .extracting(LeaseRow::waiters)
        .containsExactly(100, 1);
    assertThat(rowsScanned).isLessThan(110);
  }
}
