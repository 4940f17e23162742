package io.fencelog.coordinator.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.RuleVersion;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Runs the stories in {@code src/test/resources/stories}, whose notation {@link Narrator} explains.
 * Each runs on one coordinator, and again with a new coordinator for every line. A title that
 * begins with {@code [N]} is for a log that begins at rule version N; any other story is for every
 * version.
 */
class StoriesTest {
  @TestFactory
  List<DynamicTest> stories() throws Exception {
    List<DynamicTest> tests = new ArrayList<>();
    try (var files = Files.list(Path.of(getClass().getResource("/stories").toURI()))) {
      for (Path file : files.sorted().toList()) {
        for (String story : Files.readString(file).split("(?m)^== ", -1)) {
          List<String> lines = story.lines().filter(line -> !line.isBlank()).toList();
          if (!lines.isEmpty()) {
            for (RuleVersion version : RuleVersion.values()) {
              if (isFor(version, story)) {
                tests.add(dynamicTest(version + ": " + lines.get(0), () -> check(lines, version)));
              }
            }
          }
        }
      }
    }
    assertThat(tests).isNotEmpty();
    return tests;
  }

  static boolean isFor(RuleVersion version, String story) {
    return !story.startsWith("[") || story.startsWith("[" + version.number() + "]");
  }

  private static void check(List<String> story, RuleVersion version) {
    for (boolean failOver : List.of(false, true)) {
      var narrator = new Narrator(MemoryLog.at(version));
      List<String> told = new ArrayList<>(story.subList(0, 1));
      for (String line : story) {
        if (line.startsWith("> ")) {
          if (failOver) {
            narrator.tell("fail over");
          }
          told.add(line);
          told.addAll(narrator.tell(line.substring(2)));
        }
      }
      assertThat(String.join("\n", told)).isEqualTo(String.join("\n", story));
    }
  }
}
