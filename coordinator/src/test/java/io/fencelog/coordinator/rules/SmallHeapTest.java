package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Collections.nCopies;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * A record that exhausted the heap would do so again at each coordinator that took over. So a small
 * command must need little heap, however large the rows are that it touches.
 */
public class SmallHeapTest {
  @Test
  void entriesThatTogetherExceedTheHeapAreListedReplacedAndPurged()
      throws IOException, InterruptedException {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx64m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                SmallHeapTest.class.getName())
            .redirectErrorStream(true)
            .start();

    assertThat(new String(jvm.getInputStream().readAllBytes(), UTF_8).lines())
        .containsSubsequence("listed 1", "replaced 400", "purged 400");
    assertThat(jvm.waitFor()).isZero();
  }

  /** Lists, replaces and purges 200 MB of entries. */
  public static void main(String[] arguments) {
    var log = MemoryLog.withGenesis();
    long token = acquireWithLargeEntries(log, "big", 400);
    var pages = log.ask(nCopies(256, Commands.parse("list_entries limit=1000")));
    System.out.println("listed " + pages.get(0).getEntries().size());

    String changes = IntStream.range(0, 400).mapToObj(i -> i + ":small").collect(joining(","));
    var versions = log.ask("commit big token=" + token + " changes=" + changes).getVersions();
    System.out.println("replaced " + versions.stream().filter(version -> version == 2).count());

    token = acquireWithLargeEntries(log, "old", 400);
    log.ask("release old token=" + token);
    var steps = new ArrayList<Decision>();
    steps.add(log.request("purge", "", List.of(Commands.parse("purge old"))));
    steps.addAll(log.pass(0));
    System.out.println("purged " + steps.stream().mapToInt(step -> step.writes().size()).sum());
  }

  /** Returns the token. The rows have 500 kB each and share one array, as if they were on disk. */
  static long acquireWithLargeEntries(MemoryLog log, String resource, int entries) {
    long token = log.ask("acquire " + resource + " holder=A").getToken();
    log.ask("write %s key=0 token=%s value=%s".formatted(resource, token, "v".repeat(500_000)));
    String prefix = "E" + State.key(resource, "");
    byte[] row = log.store.get((prefix + 0).getBytes(UTF_8));
    IntStream.range(1, entries).forEach(i -> log.store.put((prefix + i).getBytes(UTF_8), row));
    return token;
  }
}
