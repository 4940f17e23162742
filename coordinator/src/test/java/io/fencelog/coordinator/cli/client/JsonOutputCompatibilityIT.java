package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.cli.Exit;
import io.fencelog.coordinator.cli.Main;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine.Model.CommandSpec;

/** The fields that {@code --json} prints, and their types, from what each verb really prints. */
class JsonOutputCompatibilityIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  private static final String RECORD = "json-output.txt";
  private static final byte[] NOT_TEXT = {-1};

  @AutoClose private final Shell shell;
  private final Verbs client;
  private final Verbs operator;
  private final Set<String> facts = new TreeSet<>();

  JsonOutputCompatibilityIT(@TempDir Path folder) throws IOException {
    Programs.require("git");
    shell = new Shell(folder, SERVICE.url());
    client = new Verbs(folder, SERVICE.url());
    operator = new Verbs(folder, "");
  }

  @Test
  @Timeout(300)
  void fieldsAndColumnsStay() throws IOException {
    long lease = useALease();
    useSetsAndPaths();
    long task = useAQueue();
    watch();
    history(lease, task);
    operator.output("key create ann --keys ./keys.json --namespace agents");
    describe("key list", operator.output("key list --keys ./keys.json --json"));
    // Standard output belongs to the command of run, and to the protocol of mcp.
    describe("run", shell.run("fencelog run git/app/src --json -- true").err());
    facts.add("mcp exits " + client.exit("mcp --json"));

    assertAll(
        () -> Released.assertStillTrue(RECORD, facts),
        JsonOutputCompatibilityIT::assertEachVerbIsRecorded);
  }

  private static void assertEachVerbIsRecorded() throws IOException {
    Set<String> recorded = Released.recorded(RECORD);
    assertThat(withJson(Main.commandLine().getCommandSpec()))
        .as("the verbs with --json, each of which this test must run and record")
        .isNotEmpty()
        .allMatch(verb -> recorded.stream().anyMatch(fact -> fact.startsWith(verb + " ")));
  }

  /** Returns a position at which the lease is live and has an entry. */
  private long useALease() {
    String held = " a --token " + token("acquire a --ttl 1h");
    json("acquire a");
    json("renew" + held);
    json("write" + held + " --key text v");
    json("write" + held + " --key text --expect-version 9 v");
    client.reading(NOT_TEXT).output("write" + held + " --key bytes -");
    Stream.of("text", "bytes", "none").forEach(key -> json("read a --key " + key));
    json("status" + held);
    json("entries");
    json("delete" + held + " --key text");
    json("commit" + held + " --delete none");
    describe(
        "commit",
        client.reading("1").output("commit" + held + " --write k=v --submit next --json"));
    long next = token("transfer a --holder bob --ttl 1h --reason why");
    json("write" + held + " late");
    json("revoke a --reason why");
    json("status a");
    json("renew a --token " + next);
    json("renew a --token 1 --lease-file both");
    json("release a --cool-down 1h --reason why --token " + token("acquire a --ttl 1h"));
    return next;
  }

  private void useSetsAndPaths() {
    json("acquire --any-of p/1 p/2 --ttl 1h");
    String set =
        " s/1 s/2 --token " + token("acquire --all-of s/1 s/2 --shared --subtree --ttl 1h");
    json("renew" + set);
    json("status s/1/x");
    json("acquire s/1/x");
    json("list");
    json("release" + set);
    shell.output("git init -q app; git -C app config fencelog.repository app");
    json("acquire git/app/src --shared --subtree --holder zoe --ttl 1h");
    describe("check", client.run("check ./app/src/file --json").out());
  }

  /** Returns a position at which the task q/1 has failed. */
  private long useAQueue() {
    String tasks =
        """
        {"id":1,"value":"v","maxAttempts":1}
        {"id":2,"valueBase64":"/w=="}
        {"id":3,"delayMs":3600000}
        """;
    describe("submit", client.reading(tasks + tasks).output("submit q --json"));
    json("release q/1 --reason why --token " + token("acquire --queue q --ttl 1h"));
    long second = token("acquire --queue q --ttl 1h");
    json("commit q/2 --write result=v --then finish --token " + second);
    json("tasks q");
    json("tasks q --counts");
    json("retry q/1");
    json("purge --prefix q/");
    return second;
  }

  private void watch() {
    client.output("write last v --token " + token("acquire last --ttl 1h"));
    for (String options :
        List.of("--from-start", "--writes --from-start", "--writes --snapshot --prefix last")) {
      var untilLast =
          new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
              super.write(bytes, offset, length);
              if (toString(UTF_8).contains("\"last\"")) {
                throw new UncheckedIOException(new IOException("Broken pipe"));
              }
            }
          };
      describe(
          options.contains("snapshot") ? "watch --snapshot" : "watch",
          client.run("watch --json " + options, untilLast).out());
    }
  }

  private void history(long lease, long task) {
    String history =
        "history --bootstrap-server %s --namespace %s "
            .formatted(TestKafka.bootstrapServers(), SERVICE.cluster().namespace());
    for (String options :
        List.of("--renewals", "a", "s/1/x", "a --at " + lease, "q/1 --at " + task)) {
      describe("history", operator.output(history + options + " --json"));
    }
    String header = operator.output(history + "a --csv").lines().findFirst().orElseThrow();
    String[] columns = header.replace("\uFEFF", "").split(",", -1);
    for (int i = 0; i < columns.length; i++) {
      facts.add("history --csv has %s in column %02d".formatted(columns[i], i + 1));
    }
  }

  private long token(String line) {
    return Http.parse(json(line)).required("token").asLong();
  }

  private String json(String line) {
    Cli.Result result = client.run(line + " --json");
    assertThat(result.exit()).as("%s", result).isNotIn(Exit.FAILED, Exit.UNAVAILABLE);
    describe(line.split(" ", 2)[0], result.out());
    return result.out();
  }

  /** Describes each line, under its kind of record or its refusal's code if it has one. */
  private void describe(String verb, String lines) {
    assertThat(lines).as(verb).isNotEmpty();
    for (JsonNode object : lines.lines().map(Http::parse).toList()) {
      String kind = object.path(object.has("kind") ? "kind" : "code").asText();
      describe(verb + " prints " + (kind.isEmpty() ? "" : kind + " with "), "", object);
    }
  }

  private void describe(String subject, String path, JsonNode value) {
    if (!path.isEmpty()) {
      facts.add(subject + path + " as " + value.getNodeType().name().toLowerCase(Locale.ROOT));
    }
    value
        .properties()
        .forEach(field -> describe(subject, path + "." + field.getKey(), field.getValue()));
    if (value.isArray()) {
      value.forEach(item -> describe(subject, path + "[]", item));
    }
  }

  private static Stream<String> withJson(CommandSpec command) {
    return Stream.concat(
        Stream.ofNullable(command.findOption("--json"))
            .map(option -> command.qualifiedName().replace("fencelog ", "")),
        command.subcommands().values().stream().flatMap(verb -> withJson(verb.getCommandSpec())));
  }
}
