package io.fencelog.cli.queues;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.cli.Json;
import io.fencelog.cli.input.JsonLine;
import io.fencelog.cli.input.LineReader;
import io.fencelog.cli.input.LineReader.BadLine;
import io.fencelog.cli.output.Output;
import io.fencelog.schemas.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.function.ObjLongConsumer;

/** Reads a file of tasks. Its first line decides whether it has JSON objects or plain ids. */
public final class TaskLines implements LineReader.Reader {
  private static final List<String> FIELDS =
      List.of("id", "value", "valueBase64", "delayMs", "maxAttempts");
  private static final long MAX_DELAY_MS = Duration.ofDays(3_650).toMillis();

  private final int prefixBytes;
  private final ObjLongConsumer<Json> tasks;
  private long firstLine;
  private boolean objects;

  private TaskLines(String queue, ObjLongConsumer<Json> tasks) {
    this.prefixBytes = queue.getBytes(UTF_8).length + 1;
    this.tasks = tasks;
  }

  /** Passes on each task as a request has it, with the number of its line. */
  public static void read(String file, String queue, ObjLongConsumer<Json> tasks) {
    LineReader.read(file, new TaskLines(queue, tasks));
  }

  @Override
  public void line(String text, long number) throws BadLine {
    boolean object = text.startsWith("{");
    if (firstLine == 0) {
      firstLine = number;
      objects = object || text.startsWith("[");
    } else if (object != objects) {
      throw new BadLine(
          "it is %s JSON object, unlike line %s".formatted(object ? "a" : "not a", firstLine));
    }
    tasks.accept(objects ? task(new JsonLine(text, FIELDS)) : plain(text), number);
  }

  private Json plain(String id) throws BadLine {
    if (id.startsWith("\"")) {
      throw new BadLine("the id is in quotes; leave them out, as jq -r does, or use JSON Lines");
    }
    return withId(id);
  }

  private Json task(JsonLine line) throws BadLine {
    String id = line.name("id");
    if (id == null || id.isEmpty()) {
      throw new BadLine("it has no id");
    }
    return withId(id)
        .with("valueBase64", line.value())
        .with("delayMs", line.number("delayMs", 0, MAX_DELAY_MS))
        .with("maxAttempts", line.number("maxAttempts", 1, Protocol.MAX_ATTEMPTS));
  }

  private Json withId(String id) throws BadLine {
    if (id.contains("/")) {
      throw new BadLine(
          "the id '%s' has a /; a path or URL goes in the value, as in {\"id\":\"1\",\"value\":\"a/b\"}"
              .formatted(Output.brief(id)));
    }
    return new Json().with("id", JsonLine.requireName("the id", id, prefixBytes));
  }
}
