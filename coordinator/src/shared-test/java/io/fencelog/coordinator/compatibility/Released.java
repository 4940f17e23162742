package io.fencelog.coordinator.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The checked-in records of what users may rely on. The folder {@code released} holds those of
 * 0.1.0, and a subfolder holds what each later release added. Every module compiles this class with
 * its tests, and has a folder of its own. See docs/compatibility.md.
 */
public final class Released {
  /** Whether to add what is new to the newest record. Nothing is ever removed or replaced. */
  public static final boolean RECORDING = "true".equals(System.getenv("RECORD_RELEASED"));

  private static final Path FIRST = Path.of("src/test/resources/released");
  private static final Path NEWEST = FIRST.resolve("0.2.0");

  /** The folder of each release, oldest first. */
  public static final List<Path> FOLDERS = List.of(FIRST, NEWEST);

  private Released() {}

  /** A file among the records of 0.1.0. */
  public static Path path(String name) {
    return FIRST.resolve(name);
  }

  /** A file among the records of the newest release. */
  public static Path newest(String name) {
    return NEWEST.resolve(name);
  }

  /**
   * Fails unless each line that any release recorded under this name is still a fact. So a fact
   * must be worded to stay true after an addition, and to become false at a break: "requires [a,
   * b]" names all that is required.
   */
  public static void assertStillTrue(String name, Collection<String> facts) throws IOException {
    assertStillTrue(name, facts, List.of());
  }

  /**
   * The same, for a surface that has been widened.
   *
   * @param implied narrower promises that follow from the facts. They are true, but are not
   *     recorded
   */
  public static void assertStillTrue(
      String name, Collection<String> facts, Collection<String> implied) throws IOException {
    var promised = recorded(name);
    if (RECORDING) {
      var added = new TreeSet<>(facts);
      added.removeAll(promised);
      promised.addAll(added);
      added.addAll(lines(newest(name)));
      if (!added.isEmpty()) {
        Files.createDirectories(NEWEST);
        Files.write(newest(name), added);
      }
    }
    assertThat(promised).as("the recorded lines of %s", name).isNotEmpty();
    facts.forEach(promised::remove);
    implied.forEach(promised::remove);
    assertThat(promised).as("what %s promises, and is no longer so", name).isEmpty();
  }

  /** The lines that any release recorded under this name. */
  public static Set<String> recorded(String name) throws IOException {
    var all = new TreeSet<String>();
    for (Path folder : FOLDERS) {
      all.addAll(lines(folder.resolve(name)));
    }
    return all;
  }

  private static List<String> lines(Path file) throws IOException {
    return Files.exists(file) ? Files.readAllLines(file) : List.of();
  }
}
