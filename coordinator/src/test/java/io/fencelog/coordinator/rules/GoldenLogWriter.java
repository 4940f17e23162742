package io.fencelog.coordinator.rules;

import static io.fencelog.coordinator.rules.GoldenLogTest.JSON;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Prints the golden log for a new rule version: a restore, the switch, odd schemas, the stories,
 * and some bad input.
 */
public final class GoldenLogWriter {
  private GoldenLogWriter() {}

  /** The argument is the folder of the stories. */
  public static void main(String[] arguments) throws IOException {
    var log = new MemoryLog();
    log.genesis(1_000_000, MemoryLog.settings(RuleVersion.V1));
    log.ask("restore_token old token=7 holder=A", "restore_entry old token=7 version=3 value=v");
    log.ask("read old", "open waitMs=2000", "acquire old holder=B", "write old token=7 value=x");
    log.pass(2_000);
    offerSchemas(log, 100);
    log.request("before", "", List.of(Commands.parse("acquire kept holder=A")));
    log.append("unmarked".getBytes(UTF_8), Map.of(), MemoryLog.configure(MemoryLog.settings()));
    log.switchTo(MemoryLog.settings());
    log.switchTo(MemoryLog.settings(RuleVersion.V1));
    log.ask("acquire kept holder=A idempotencyKey=before");
    offerSchemas(log, 200);

    int number = 0;
    try (var files = Files.list(Path.of(arguments[0]))) {
      for (Path file : files.sorted().toList()) {
        for (String story : Files.readString(file).split("(?m)^== ", -1)) {
          if (StoriesTest.isFor(RuleVersion.NEWEST, story) && !story.contains("> idle")) {
            var narrator = new Narrator(log);
            tell(story, ++number, narrator);
            if (story.contains("> quotas")) {
              narrator.tell("quotas 1000000 1000000");
            }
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
    print(log);
  }

  static void print(MemoryLog log) throws IOException {
    var rules = new Rules(new MemoryStore());
    for (LogRecord record : log.records) {
      var line = JSON.createObjectNode().putPOJO("record", record);
      System.out.println(
          JSON.writeValueAsString(
              line.set("decided", GoldenLogTest.describe(rules.apply(record)))));
    }
  }

  /** Binds schemas that are odd, and some that are refused, and sends a request under each id. */
  private static void offerSchemas(MemoryLog log, int firstId) {
    String newest = WireSchema.REQUEST.text();
    List<String> texts =
        new ArrayList<>(
            List.of(
                SchemaBindingsTest.SMALL,
                SchemaBindingsTest.SMALL.replace("resource", "idempotencyKey"),
                SchemaBindingsTest.SMALL.replace("\"string\"", "\"string\", \"default\": 7"),
                SchemaBindingsTest.SMALL.replace("\"string\"", "[\"null\", \"string\"]"),
                "[" + SchemaBindingsTest.SMALL + "]",
                newest,
                WireSchema.REPLY.text()));
    SchemaBindingsTest.misfits()
        .map(misfit -> (String) misfit.get()[0])
        .filter(text -> text.length() < 1_000)
        .forEach(texts::add);
    int id = firstId;
    for (String text : texts) {
      byte[] value = SchemaBindingsTest.INSPECT.clone();
      ByteBuffer.wrap(value).putInt(1, ++id);
      log.append(
          ("odd" + id).getBytes(UTF_8),
          Map.of(Protocol.SCHEMA_HEADER_PREFIX + id, text.getBytes(UTF_8)),
          value);
      log.append(("bare" + id).getBytes(UTF_8), Map.of(), value);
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
                    .replaceAll(
                        "([ =,](?:job|dir|other|q|w|x|y|z|kept|left|[A-Z])\\b|#\\d|Key=k\\d)",
                        "$1-" + number))
        .forEach(narrator::tell);
  }
}
