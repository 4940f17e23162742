package io.fencelog.coordinator.streams;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** It measures the whole JVM's heap, so no other test may run beside it. */
class HeapIT {
  private final Cluster cluster = TestKafka.newNamespace();
  @AutoClose private final WireClient client = new WireClient(cluster);

  @Test
  void requestsThatHaveBeenDecidedDoNotStayInTheHeap() {
    byte[] large = WireClient.framed("write job token=1 value=" + "x".repeat(500_000));
    try (var unused = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE)) {
      client.ask(large);
      long before = liveHeapBytes();
      for (int i = 0; i < 300; i++) {
        assertThat(client.ask(large).getCode()).isEqualTo(Code.UNKNOWN_TOKEN);
      }

      assertThat(liveHeapBytes() - before).isLessThan(300L * large.length / 2);
    }
  }

  private static long liveHeapBytes() {
    var memory = ManagementFactory.getMemoryMXBean();
    memory.gc();
    return memory.getHeapMemoryUsage().getUsed();
  }
}
