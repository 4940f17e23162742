package io.fencelog.cli.entries;

import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.JsonLine;
import io.fencelog.cli.input.LineReader;
import io.fencelog.cli.input.LineReader.BadLine;
import io.fencelog.cli.leases.InheritedLease;
import io.fencelog.cli.leases.LeaseFile;
import io.fencelog.cli.leases.LeaseOptions;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.queues.TaskLines;
import io.fencelog.schemas.Protocol;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Make several changes under a lease, all or none, and print their versions.",
      "It may also submit tasks, and release the lease or finish its task. Exits 11 if the token is not the live lease's, and 13 on a version conflict."
    },
    footer = {
      "  fencelog commit --lease-file task.lease --write result=done --delete draft --then finish",
      "  ./split | fencelog commit --write result=split --submit review --then finish",
      "  fencelog commit --lease-file both.lease --changes transfer.jsonl --then release"
    })
public final class CommitCommand extends IdempotentCommand {
  private static final List<String> FIELDS =
      List.of("resource", "key", "value", "valueBase64", "delete", "expectedVersion");

  @Parameters(
      paramLabel = "RESOURCE",
      description = "The leased name, or every name of a set. Under `run` or `work`, theirs.")
  List<String> resources = new ArrayList<>();

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Option(
      names = "--write",
      paramLabel = "KEY=VALUE",
      description = "Store a value, or with KEY=- standard input. May be repeated.")
  List<String> writes = new ArrayList<>();

  @Option(names = "--delete", paramLabel = "KEY", description = "Remove an entry. May be repeated.")
  List<String> deletes = new ArrayList<>();

  @Option(
      names = "--changes",
      paramLabel = "FILE",
      description =
          "More changes as JSON Lines, or - for standard input. Each has value, valueBase64 or delete, and may have key, resource and expectedVersion.")
  @Nullable String changesFile;

  @Option(names = "--submit", paramLabel = "QUEUE", description = "Also add tasks to this queue.")
  @Nullable String queue;

  @Option(
      names = "--tasks",
      paramLabel = "FILE",
      description = "Those tasks, as for `submit`. Default: standard input.")
  @Nullable String tasksFile;

  @Option(
      names = "--then",
      paramLabel = "release|finish",
      description = "Also end the lease, or end it and finish its task. Removes the lease file.")
  @Nullable String then;

  private final List<Map<String, Object>> changes = new ArrayList<>();
  private final List<Map<String, Object>> tasks = new ArrayList<>();

  /** Where each change and task came from, by the name that a refusal gives it. */
  private final Map<String, String> origins = new HashMap<>();

  /** The size of their values, at least. */
  private long bytes;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    checkOptions();
    LeaseFile saved = lease.saved();
    List<String> named =
        resources.isEmpty() && !lease.given()
            ? InheritedLease.resources()
            : lease.path.resources(resources);
    Json body = lease.identifyAll(remote, named).with("then", then);
    readChanges();
    body.with("changes", changes.isEmpty() ? null : changes);
    if (queue != null) {
      readTasks(queue, tasksFile == null ? "-" : tasksFile);
      body.with("submit", tasks.isEmpty() ? null : Map.of("queue", queue, "tasks", tasks));
    }
    Json answer;
    try {
      answer = change(remote, "commit", body);
    } catch (Failure failure) {
      throw failure.naming(item -> origins.getOrDefault(item, item));
    }
    if (saved != null && then != null) {
      saved.delete();
    }
    if (!json && answer.fields().get("versions") instanceof List<?> versions) {
      versions.forEach(Output::line);
    }
    return print(answer);
  }

  private void checkOptions() {
    if (then != null && !List.of("release", "finish").contains(then)) {
      throw Failure.usage("--then must be release or finish, not '" + then + "'");
    }
    if (tasksFile != null && queue == null) {
      throw Failure.usage("--tasks needs --submit QUEUE");
    }
    if (writes.isEmpty()
        && deletes.isEmpty()
        && changesFile == null
        && queue == null
        && then == null) {
      throw Failure.usage(
          "the commit is empty: give --write, --delete, --changes, --submit or --then");
    }
    long readers =
        writes.stream().filter(write -> write.matches("[^=]*=-")).count()
            + ("-".equals(changesFile) ? 1 : 0)
            + (queue != null && (tasksFile == null || tasksFile.equals("-")) ? 1 : 0);
    if (readers > 1) {
      throw Failure.usage("only one of --write, --changes and --submit can read standard input");
    }
  }

  private void readChanges() {
    for (String write : writes) {
      String[] parts = write.split("=", 2);
      if (parts.length < 2) {
        throw Failure.usage("--write needs KEY=VALUE, not '" + Output.brief(write) + "'");
      }
      String value = Base64.getEncoder().encodeToString(WriteCommand.value(parts[1]));
      add(new Json().with("key", parts[0]).with("valueBase64", value), "--write " + parts[0]);
    }
    deletes.forEach(
        key -> add(new Json().with("key", key).with("delete", true), "--delete " + key));
    String file = changesFile;
    if (file != null) {
      int before = changes.size();
      LineReader.read(file, (text, line) -> add(parse(text), LineReader.place(file, line)));
      if (changes.size() == before) {
        Output.note("the input of --changes is empty");
      }
    }
  }

  private static Json parse(String text) throws BadLine {
    var line = new JsonLine(text, FIELDS);
    String value = line.value();
    if ((value == null) != line.isTrue("delete")) {
      throw new BadLine("it needs either a value or \"delete\":true");
    }
    return new Json()
        .with("resource", line.name("resource"))
        .with("key", line.name("key"))
        .with("valueBase64", value)
        .with("delete", value == null ? true : null)
        .with("expectedVersion", line.number("expectedVersion", 0, Protocol.MAX_TOKEN));
  }

  private void readTasks(String queue, String file) {
    TaskLines.read(
        file, queue, (task, line) -> add(tasks, "tasks", task, LineReader.place(file, line)));
  }

  private void add(Json change, String origin) {
    add(changes, "changes", change, origin);
  }

  private void add(List<Map<String, Object>> items, String list, Json item, String origin) {
    bytes += item.text("valueBase64", "").length() / 4 * 3L - 2;
    if (items.size() == Protocol.MAX_ITEMS || bytes > Protocol.MAX_PAYLOAD_BYTES) {
      throw Failure.usage(
          "%s: a commit has at most %s %s, and %s bytes in all. Nothing was sent"
              .formatted(origin, Protocol.MAX_ITEMS, list, Protocol.MAX_PAYLOAD_BYTES));
    }
    origins.put(list + "[" + items.size() + "]", origin);
    items.add(item.fields());
  }
}
