package io.fencelog.coordinator.tools.audit;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Replay;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SnapshotCheckTest {
  private static final int RECORDS_A_SNAPSHOT = 37;

  /** As a backup makes them, over enough of the log's time for requests to be forgotten. */
  @Test
  void snapshotsThatAreEachMadeFromTheLastRaiseNoAlarm() throws Difference {
    int withOtherRows = 0;
    Replay resumed = new Replay();
    try (var whole = new Replay()) {
      for (LogRecord record : anHourOfWork().commands) {
        whole.apply(record);
        resumed.apply(record);
        if (record.offset() % RECORDS_A_SNAPSHOT == 0) {
          try (Replay last = resumed) {
            resumed = new Replay(store -> last.forEachRow(store::put));
          }
          var check = SnapshotCheck.of(resumed);
          check.compare(whole, record.offset());
          check.expectEnd();
          withOtherRows += rows(resumed) == rows(whole) ? 0 : 1;
        }
      }
    } finally {
      resumed.close();
    }
    assertThat(withOtherRows).isPositive();
  }

  private static RecordedLog anHourOfWork() {
    var log = new RecordedLog(0);
    var random = new Random(3);
    for (int i = 1; i <= 1_200; i++) {
      log.time += 3_000;
      String name = " r" + random.nextInt(5);
      log.ask(
          "acquire" + name + " ttlMs=9000 waitMs=20000 holder=h" + random.nextInt(6),
          "write" + name + " value=v token=" + i,
          "release r" + random.nextInt(5) + " ticket=t" + i);
    }
    return log;
  }

  private static int rows(Replay replay) {
    var count = new AtomicInteger();
    replay.forEachRow((key, row) -> count.incrementAndGet());
    return count.get();
  }
}
