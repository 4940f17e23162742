package io.fencelog.coordinator.rules;

import static io.fencelog.coordinator.rules.GoldenLogTest.JSON;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.MemoryStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Prints the golden log for a new rule version: a restore, the stories, and some bad input. */
public final class GoldenLogWriter {
  private GoldenLogWriter() {}

  /** The argument is the folder of the stories. */
  public static void main(String[] arguments) throws IOException {
    var log = new MemoryLog();
    log.genesis(1_000_000, MemoryLog.settings());
    log.ask("restore_token old token=7 holder=A", "restore_entry old token=7 version=3 value=v");
    log.ask("read old", "open waitMs=2000", "acquire old holder=B", "write old token=7 value=x");
    log.pass(2_000);

    int number = 0;
    try (var files = Files.list(Path.of(arguments[0]))) {
      for (Path file : files.sorted().toList()) {
        for (String story : Files.readString(file).split("(?m)^== ", -1)) {
          if (!story.contains("> idle")) {
            tell(story, ++number, new Narrator(log));
          }
        }
      }
    }

    log.ask("acquire job", "acquire job holder=A ttlMs=1", "renew job");
    for (byte[] value :
        List.of(new byte[0], new byte[] {0, 0, 0, 0, 9}, new byte[] {0, 0, 0, 0, 1, 2})) {
      log.append("bad".getBytes(UTF_8), Map.of(), value);
    }
    Command configure = Commands.parse("configure");
    configure.setSettings(MemoryLog.settings());
    configure.getSettings().getLimits().setMaxWaiters(0);
    configure.getSettings().getLimits().setMaxValueBytes(1);
    log.ask(configure);
    log.ask("acquire job holder=A", "acquire job holder=B waitMs=1", "write job token=1 value=xx");

    var rules = new Rules(new MemoryStore());
    for (LogRecord record : log.records) {
      var line = JSON.createObjectNode().putPOJO("record", record);
      System.out.println(
          JSON.writeValueAsString(
              line.set("decided", GoldenLogTest.describe(rules.apply(record)))));
    }
  }

  /** Each story gets resources, holders and request ids of its own. */
  private static void tell(String story, int number, Narrator narrator) {
    story
        .lines()
        .filter(line -> line.startsWith("> "))
        .map(
            line ->
                line.substring(2)
                    .replaceAll("([ =,](?:job|x|y|z|kept|left|[A-Z])\\b|#\\d)", "$1-" + number))
        .forEach(narrator::tell);
  }
}
