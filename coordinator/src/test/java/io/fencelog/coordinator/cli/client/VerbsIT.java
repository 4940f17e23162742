package io.fencelog.coordinator.cli.client;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The client verbs against a real server. They run as processes where that is what matters. */
class VerbsIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  private static final String TOKEN = ",\"token\":[0-9]+";

  @AutoClose private final Shell shell;

  private final Verbs verbs;
  private final Path folder;

  VerbsIT(@TempDir Path folder) throws IOException {
    this.folder = folder;
    shell = new Shell(folder, SERVICE.url());
    verbs = new Verbs(folder, SERVICE.url());
  }

  @Test
  void theExamplesInTheDocsPrintWhatTheySay() throws IOException {
    List<String> examples = Shell.examples("cli.md", "console");
    assertThat(examples).isNotEmpty();
    // A script for each, since the time that a script may take does not grow with the page.
    examples.forEach(example -> printsWhatItSays(example.lines().toList()));
  }

  @Test
  void theExamplesForRepositoriesPrintWhatTheySay() throws IOException {
    Programs.require("git");
    Programs.require("jq");
    shell.output(
        "git init -q app; cd app; mkdir src docs; touch src/app.py docs/a; git add .; git commit -qm a");
    printsWhatItSays(Shell.examples("repositories.md", "console").get(0).lines().toList());

    String hook =
        Shell.examples("repositories.md", "sh").stream()
            .filter(example -> example.contains("tool_input"))
            .findFirst()
            .orElseThrow();
    String edits =
        """
        edit() {
          printf '{"cwd":"%s","tool_name":"Edit","tool_input":{"file_path":"%s"}}' "$PWD/$1" "$PWD/$2" |
            sh -c "$HOOK" 2>&1 && echo allowed || echo "exit $?"
        }
        fencelog acquire --path app/docs --shared --ttl 5m >/dev/null
        edit app app/docs/a
        edit app-bob app-bob/docs/new
        FENCELOG_URL=$NOBODY edit app-bob app-bob/docs/new
        """;
    shell.with("HOOK", hook).with("NOBODY", "127.0.0.1:" + Ports.free());
    assertThat(shell.output(edits))
        .matches("allowed\n.*held for reading by .*\nexit 2\n.*cannot reach.*\nexit 1\n");
  }

  @Test
  void aCheckNamesEveryHolderAndAStatusLooksInside() {
    Programs.require("git");
    shell.output(
        """
        git init -q ann; cd ann; git commit -q --allow-empty -m a; git worktree add -q ../bob
        git config fencelog.repository many
        fencelog acquire --path a/{1..30} --ttl 5m
        fencelog acquire git/many/z/1 --holder zoe --ttl 5m
        """);

    Cli.Result check = shell.run("cd bob; fencelog check ../ann/{a,z}");
    assertThat(check.exit()).isEqualTo(10);
    assertThat(check.err())
        .hasLineCount(8)
        .containsPattern("and 25 more that '.*/ann' holds")
        .contains("'z' contains 'z/1', which is held by 'zoe'")
        .containsPattern("if that is .*/ann, change to it first");
    assertThat(shell.output("cd bob; fencelog status --path z; fencelog status --path z --json"))
        .startsWith("git/many/z contains git/many/z/1, which is held by zoe")
        .contains(
            "{\"resource\":\"git/many/z\",\"state\":\"HELD\"", "\"blockedBy\":\"git/many/z/1\"");
  }

  @Test
  void aSubtreeIsWrittenBeneathAndASharedLeaseIsNot() throws IOException {
    assertThat(shell.output("fencelog run tree --subtree -- fencelog write tree/a/b one"))
        .isEqualTo("1\n");

    String token = verbs.output("acquire tree --shared --subtree --ttl 5m --lease-file ./lease");
    assertThat(verbs.exit("write tree/a --lease-file ./lease two")).isEqualTo(Exit.FAILED);
    assertThat(verbs.exit("write treetop --lease-file ./lease two")).isEqualTo(Exit.USAGE);
    saveUnanswered(TOKEN, "lease");
    assertThat(verbs.output("renew --lease-file ./lease")).isEmpty();
    assertThat(verbs.exit("revoke tree")).isEqualTo(Exit.USAGE);
    assertThat(verbs.output("revoke tree --if-token " + token)).isEqualTo(token);
  }

  /** Saves the file "lease" as an acquire leaves it that is killed before it hears the answer. */
  private void saveUnanswered(String answer, String... names) throws IOException {
    String unanswered = Files.readString(folder.resolve("lease")).replaceAll(answer, "");
    assertThat(unanswered).doesNotContain("token");
    for (String name : names) {
      Files.writeString(folder.resolve(name), unanswered);
    }
  }

  private void printsWhatItSays(List<String> lines) {
    var script = new StringBuilder("exec 2>&1\n");
    for (String line : lines) {
      if (line.startsWith("$ ")) {
        script.append("echo '" + line.replace("'", "'\\''") + "'\n" + line.substring(2) + "\n");
      }
    }

    List<String> printed = shell.output(script.toString()).lines().toList();

    assertThat(printed).isNotEmpty().hasSameSizeAs(lines);
    for (int i = 0; i < lines.size(); i++) {
      assertThat(printed.get(i)).matches(Pattern.quote(lines.get(i)).replace("…", "\\E.*\\Q"));
    }
  }

  @Test
  void keepsBytesAndTellsRefusalsApart() throws IOException {
    String name = "'bytes/é &+'";
    String token = verbs.output("acquire " + name + " --ttl 5m --holder first");
    Files.write(folder.resolve("value"), new byte[] {-1, 0, '\r', '\n'});
    String script =
        """
        fencelog write "$r" --token "$token" --request-id one - <value
        fencelog read "$r" | cmp - value
        FENCELOG_RESOURCE=other FENCELOG_TOKEN=$token fencelog delete "$r" || echo "exit $?"
        """;
    assertThat(shell.with("token", token).output("r=" + name + "\n" + script))
        .isEqualTo("1\nexit 2\n");

    String held = name + " --token " + token;
    Verbs repeating = verbs.reading(Files.readAllBytes(folder.resolve("value")));
    assertThat(repeating.output("write " + held + " --request-id one -")).isEqualTo("1");
    Cli.Result refused = verbs.run("acquire " + name + " --json");
    assertThat(refused.exit()).isEqualTo(Exit.HELD);
    assertThat(refused.out()).matches("\\{.*\"code\":\"HELD\".*\"holder\":\"first\".*}\n");
    assertThat(verbs.exit("delete " + held + " --expect-version 2"))
        .isEqualTo(Exit.VERSION_CONFLICT);
    assertThat(verbs.exit("read " + name + " --key other")).isEqualTo(Exit.NOT_FOUND);
    assertThat(new Verbs(folder, SERVICE.url() + "/v1").exit("read " + name))
        .isEqualTo(Exit.FAILED);
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "it needs /dev/full")
  void outputThatCannotBeWrittenIsAFailure() {
    Cli.Result result = shell.run("fencelog status unwritten >/dev/full");

    assertThat(result.exit()).isEqualTo(Exit.FAILED);
    assertThat(result.err()).startsWith("fencelog: cannot write the output");
  }

  @Test
  void aLeaseFileFindsItsOwnGrantAndNeverASuccessors() throws IOException {
    String token = verbs.output("acquire files/a --ttl 5m --lease-file ./lease");
    saveUnanswered(TOKEN, "early", "earlier");
    assertThat(verbs.output("acquire --lease-file ./early")).matches("\\d+").isEqualTo(token);

    verbs.output("release --lease-file ./lease");
    assertThat(folder.resolve("lease")).doesNotExist();
    verbs.output("acquire files/a --ttl 5m");
    assertThat(verbs.exit("write --lease-file ./early value")).isEqualTo(Exit.LOST);
    assertThat(verbs.exit("write --lease-file ./earlier value")).isEqualTo(Exit.LOST);
  }

  @Test
  void aLeaseFileFindsWhichOfAListItGotAndNeverASuccessors() throws IOException {
    String grant =
        verbs.output(
            "acquire --any-of 'pool/a b' pool/c --ttl 5m --holder same --lease-file ./lease");
    saveUnanswered(TOKEN + "|,\"resource\":\"[^\"]*\"", "early", "earlier");
    assertThat(verbs.output("acquire --lease-file ./early --holder same"))
        .matches("\\d+ pool/a b")
        .isEqualTo(grant);

    verbs.output("transfer 'pool/a b' --holder same --ttl 5m");
    assertThat(verbs.exit("write --lease-file ./early value")).isEqualTo(Exit.LOST);
    assertThat(verbs.output("acquire --lease-file ./earlier --holder same")).matches("\\d+ pool/c");
  }

  @Test
  void aSetIsRenewedWholeAndAfterALossTheRestCanBeReleased() {
    String token = verbs.output("acquire --all-of set/a set/b --ttl 5m --lease-file ./lease");
    assertThat(verbs.output("renew set/b set/a --token " + token)).isEmpty();
    verbs.output("revoke set/b");

    Cli.Result renewal = verbs.run("renew --lease-file ./lease");
    assertThat(renewal.exit()).isEqualTo(Exit.LOST);
    assertThat(renewal.err()).matches(".*'set/b'.* was revoked.*\n");
    verbs.run("release --lease-file ./lease");
    assertThat(folder.resolve("lease")).doesNotExist();
    verbs.output("acquire set/a");
  }

  @Test
  void aRefusedCommitNamesItsLineAndTheLeaseGoesOn() throws IOException {
    verbs.output("acquire --all-of both/a both/b --ttl 5m --lease-file ./lease");
    String changes =
        """
        {"resource":"both/a","value":"x\\u001b[2J\\ny"}
        {"resource":"both/b","value":{"n": 1},"expectedVersion":7}
        """;
    Files.writeString(folder.resolve("changes"), changes);
    String commit = "commit --lease-file ./lease --then release --changes ";

    Cli.Result refused = verbs.run(commit + "./changes");
    assertThat(refused.exit()).isEqualTo(Exit.VERSION_CONFLICT);
    assertThat(refused.err()).contains("changes, line 2", "is absent");

    assertThat(verbs.reading(changes.replace(":7", ":0")).output(commit + "-")).isEqualTo("1\n1");
    assertThat(folder.resolve("lease")).doesNotExist();
    assertThat(verbs.run("entries --prefix both/").out())
        .isEqualTo(
            """
            RESOURCE  KEY  VERSION  VALUE
            both/a         1        x [2J y
            both/b         1        {"n": 1}
            """);
  }

  @Test
  void anEmptyFileOfChangesAndARepeatedIdAreReported() {
    assertThat(verbs.reading("a\na\n").run("submit noted").err())
        .contains("left 1 of 2", "earlier in the input");
    assertThat(
            shell.output(
                "fencelog run --queue noted -- fencelog commit --changes /dev/null --then finish 2>&1"))
        .contains("is empty");
  }

  @Test
  void aListGoesOnPastAnEmptyPage() {
    // The tasks of a queue under this one come first, and are more than one step may pass over.
    assertThat(verbs.reading(ids(9_000)).output("submit paged/0")).isEqualTo("9000");
    assertThat(verbs.reading(ids(1_500)).output("submit paged")).isEqualTo("1500");

    assertThat(verbs.output("tasks paged")).hasLineCount(1_501);
  }

  private static String ids(int count) {
    return IntStream.rangeClosed(1, count).mapToObj(String::valueOf).collect(joining("\n"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"acquire %s", "run %s"})
  void aWaiterWhoseConnectionBreaksStillGetsItsTurn(String verb)
      throws IOException, InterruptedException {
    String resource = "breaks/" + verb.charAt(0);
    try (var fencelog = SERVICE.connect();
        var relay = new Relay(SERVICE.url())) {
      var lease = fencelog.lease(resource).acquire();
      Cli waiter =
          shell.start(
              "fencelog "
                  + verb.replace("%s", resource)
                  + " --wait 2m --url "
                  + relay.url()
                  + (verb.startsWith("run") ? " -- printenv FENCELOG_TOKEN" : ""));
      await().atMost(Duration.ofMinutes(1)).until(() -> fencelog.inspect(resource).waiters() == 1);

      relay.hangUp();
      lease.close();

      Cli.Result result = waiter.awaitExit();
      assertThat(result.exit()).as("%s", result).isZero();
      assertThat(Long.parseLong(result.out().strip())).isGreaterThan(lease.token());
    }
  }

  @Test
  void anInterruptedWaitLeavesTheQueue() throws Exception {
    try (var fencelog = SERVICE.connect();
        var unused = fencelog.lease("interrupted").acquire();
        Cli waiter = Cli.start("acquire", "interrupted", "--wait=5m", "--url=" + SERVICE.url())) {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> fencelog.inspect("interrupted").waiters() == 1);

      waiter.terminate();

      assertThat(fencelog.inspect("interrupted").waiters()).isZero();
    }
  }

  @Test
  void aSimpleVerbLoadsNoHeavyLibrary() {
    assertThat(
            shell.output(
                "FENCELOG_JAVA_OPTS=-verbose:class fencelog acquire light --ttl 5m --lease-file lease"))
        .contains("io.fencelog.cli.leases.AcquireCommand")
        .doesNotContain("] org.apache.kafka.", "] org.eclipse.", "] ch.qos.");
    // Only the lease keeper, which acquire uses, needs Avro.
    assertThat(
            shell.output("FENCELOG_JAVA_OPTS=-verbose:class fencelog write --lease-file lease v"))
        .contains("io.fencelog.cli.entries.WriteCommand")
        .doesNotContain(
            "] org.apache.", "] org.eclipse.", "] ch.qos.", "] com.fasterxml.jackson.databind.");
  }

  @Test
  void completesVerbsAndOptions() {
    String script =
        """
        source <(fencelog completion)
        COMP_WORDS=(fencelog acquire --lea) COMP_CWORD=2 COMP_LINE='fencelog acquire --lea'
        _complete_fencelog
        echo "${COMPREPLY[@]}"
        """;

    assertThat(shell.run(script).out()).isEqualTo("--lease-file\n");
  }
}
