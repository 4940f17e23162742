package io.fencelog.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.cli.AcquireTarget.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A worker must find its lease again after an upgrade. Each released line is one whole file. */
class LeaseFileCompatibilityTest {
  private static final Path RELEASED =
      Path.of("../../coordinator/src/test/resources/released/lease-files.jsonl");

  @Test
  void eachFormIsReadAndWrittenAsItWas(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("lease");
    List<String> names = List.of("a", "é");
    List<LeaseFile> meant =
        List.of(
            new LeaseFile(path, AcquireTarget.one("a"), "t"),
            new LeaseFile(path, AcquireTarget.one("a"), "t", 7L, null),
            new LeaseFile(
                path,
                new AcquireTarget(Kind.ANY, names, Map.of("unlessKey", "result")),
                "t",
                7L,
                "é"),
            new LeaseFile(path, new AcquireTarget(Kind.ALL, names), "t", 7L, null),
            new LeaseFile(path, new AcquireTarget(Kind.HANDED, List.of("heir")), "t", 7L, "a"));
    List<String> files = Files.readAllLines(RELEASED);

    assertThat(files).hasSameSizeAs(meant);
    for (int form = 0; form < files.size(); form++) {
      Files.writeString(path, files.get(form));
      assertThat(LeaseFile.read(path)).contains(meant.get(form));
      meant.get(form).save();
      assertThat(Files.readAllLines(path)).containsExactly(files.get(form));
    }
  }
}
