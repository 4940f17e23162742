package io.fencelog.cli.leases;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.cli.Json;
import io.fencelog.cli.leases.AcquireTarget.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A worker must find its lease again after an upgrade. Each released line is one whole file. */
class LeaseFileCompatibilityTest {
  private static final Path RELEASED = Path.of("../../coordinator/src/test/resources/released");
  private static final List<String> NAMES = List.of("a", "é");

  private final Path path;

  LeaseFileCompatibilityTest(@TempDir Path folder) {
    path = folder.resolve("lease");
  }

  @Test
  void theFormsForExclusiveLeases() throws IOException {
    assertReadAndWritten(
        "lease-files.jsonl",
        new LeaseFile(path, AcquireTarget.one("a"), "t"),
        new LeaseFile(path, AcquireTarget.one("a"), "t", 7L, null),
        new LeaseFile(
            path, new AcquireTarget(Kind.ANY, NAMES, Map.of("unlessKey", "result")), "t", 7L, "é"),
        new LeaseFile(path, new AcquireTarget(Kind.ALL, NAMES), "t", 7L, null),
        new LeaseFile(path, new AcquireTarget(Kind.HANDED, List.of("heir")), "t", 7L, "a"));
  }

  @Test
  void theFormsForSharedLeasesPathsAndTasks() throws IOException {
    var shared = new Json().with("shared", true).with("subtree", true).fields();
    var paths = new Json().with("subtree", true).with("holder", "ann").fields();
    var task = new AcquireTarget(Kind.TASK, List.of("q"));

    assertReadAndWritten(
        "0.2.0/lease-files.jsonl",
        new LeaseFile(path, new AcquireTarget(Kind.ONE, List.of("a"), shared), "t", 7L, null),
        new LeaseFile(path, new AcquireTarget(Kind.ALL, NAMES, paths), "t", 7L, null),
        new LeaseFile(path, task, "t"),
        new LeaseFile(path, task, "t", 7L, "q/1"));
  }

  private void assertReadAndWritten(String record, LeaseFile... meant) throws IOException {
    List<String> files = Files.readAllLines(RELEASED.resolve(record));
    assertThat(files).hasSameSizeAs(meant);
    for (int form = 0; form < files.size(); form++) {
      Files.writeString(path, files.get(form));
      assertThat(LeaseFile.read(path)).contains(meant[form]);
      meant[form].save();
      assertThat(Files.readAllLines(path)).containsExactly(files.get(form));
    }
  }
}
