package io.fencelog.coordinator.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;

/** The checked-in record of what users may rely on. See docs/compatibility.md. */
public final class Released {
  /** Whether to add what is new to the record. Nothing is ever removed or replaced. */
  public static final boolean RECORDING = "true".equals(System.getenv("RECORD_RELEASED"));

  private Released() {}

  public static Path path(String name) {
    return Path.of("src/test/resources/released", name);
  }

  /**
   * Fails unless each line of the file is still a fact. So a fact must be worded to stay true after
   * an addition, and to become false at a break: "requires [a, b]" names all that is required.
   */
  public static void assertStillTrue(String name, Collection<String> facts) throws IOException {
    Path file = path(name);
    if (RECORDING) {
      var all = new TreeSet<>(facts);
      all.addAll(Files.exists(file) ? Files.readAllLines(file) : List.of());
      Files.write(file, all);
    }
    var broken = new TreeSet<>(Files.readAllLines(file));
    assertThat(broken).as("the lines of %s", file).isNotEmpty();
    facts.forEach(broken::remove);
    assertThat(broken).as("what %s promises, and is no longer so", file).isEmpty();
  }
}
