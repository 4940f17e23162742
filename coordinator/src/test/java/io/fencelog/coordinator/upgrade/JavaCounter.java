package io.fencelog.coordinator.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.Position;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Counts up in one entry under one lease until a line comes on standard input, and then reads its
 * writes back from the writes topic. It uses only the public API, so it runs on any release's jars.
 */
final class JavaCounter {
  private JavaCounter() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    String resource = arguments[2];
    var properties =
        new HashMap<>(
            arguments[0].startsWith("http")
                ? Map.of("fencelog.url", arguments[0])
                : Map.of("bootstrap.servers", arguments[0], "fencelog.namespace", arguments[1]));
    properties.put("fencelog.connect.timeout.ms", "60000");
    properties.put("fencelog.timeout.ms", "120000");
    long count = 0;
    try (var fencelog = Fencelog.connect(properties);
        var writes = fencelog.writes(Position.START)) {
      Lease lease = fencelog.lease(resource).ttl(Duration.ofSeconds(90)).acquire();
      while (System.in.available() == 0) {
        require(++count, lease.write("n", String.valueOf(count).getBytes(UTF_8)));
        if (count == 1) {
          System.out.println("counting");
        }
        Thread.sleep(50);
      }
      lease.release();
      for (long read = 0; read < count; ) {
        for (var write : writes.poll(Duration.ofSeconds(1))) {
          if (write.getResource().equals(resource)) {
            require(++read, write.getVersion());
          }
        }
      }
    }
    System.out.println("counted to " + count);
  }

  private static void require(long expected, long version) {
    if (version != expected) {
      throw new AssertionError("write " + expected + " has version " + version);
    }
  }
}
