package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code fencelog run} with real processes. */
class RunIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  /**
   * Ignores TERM, and leaves two orphans: a daemon in a session of its own, and one with an empty
   * environment. All share a lock, which is free only once the last of them is dead.
   */
  private static final String STUBBORN =
      """
      exec 9>lock
      flock 9
      trap '' TERM
      (setsid sleep 300 &)
      (env -i sleep 300 &)
      trap 'echo told' TERM
      echo started
      for _ in $(seq 300); do sleep 1 & wait; done
      """;

  private static final String CTRL_C = "\u0003";
  private static final String CTRL_Z = "\u001a";
  private static final String CTRL_BACKSLASH = "\u001c";

  private static final String SUCCESSOR = " --wait 2m -- flock -n lock echo alone";

  @AutoClose private final Shell shell;

  RunIT(@TempDir Path folder) throws IOException {
    Programs.require("setsid");
    Programs.require("flock");
    shell = new Shell(folder, SERVICE.url());

    Files.writeString(folder.resolve("stubborn"), STUBBORN);
  }

  /** Starts one without a terminal, as cron would, whether or not the tests have one. */
  private Cli start(String arguments) {
    Cli cli = shell.start("exec setsid env --default-signal fencelog run " + arguments);
    cli.awaitOutput("started");
    return cli;
  }

  /** Runs a bash script on a terminal of its own, until its command has started. */
  private Cli onTerminal(String script, String command) {
    Programs.require("script");
    shell.with("SHELL", "/bin/sh").with("SCRIPT", script).with("COMMAND", command);
    Cli terminal =
        shell.start("exec env --default-signal script -qec 'exec bash -c \"$SCRIPT\"' /dev/null");
    terminal.awaitOutput("started");
    return terminal;
  }

  private static void type(String keys, Cli terminal) throws IOException {
    terminal.process().getOutputStream().write(keys.getBytes(UTF_8));
    terminal.process().getOutputStream().flush();
  }

  private void signal(String name, Cli cli) {
    shell.output("kill -" + name + " " + cli.process().pid());
  }

  @Test
  void whenCutOffKilledOrFrozenItEndsEverythingBeforeASuccessorStarts() throws IOException {
    try (var relay = new Relay(SERVICE.url())) {
      // Together, so that their leases run out side by side.
      String terms =
          " --ttl 5s --grace 4s -- sh -c 'mkdir $FENCELOG_RESOURCE; cd $FENCELOG_RESOURCE; . ../stubborn'";
      Cli cut = start("cut --url " + relay.url() + terms);
      relay.cut();
      Cli afterCut = shell.start("cd cut; fencelog run cut" + SUCCESSOR);
      Cli killed = start("killed" + terms);
      shell.output("kill -KILL -- -" + killed.process().pid());
      Cli afterKilled = shell.start("cd killed; fencelog run killed" + SUCCESSOR);
      Cli frozen = start("frozen" + terms);
      signal("STOP", frozen);
      Cli afterFrozen = shell.start("cd frozen; fencelog run frozen" + SUCCESSOR);

      for (Cli successor : List.of(afterCut, afterKilled, afterFrozen)) {
        assertThat(successor.awaitExit()).isEqualTo(new Cli.Result(0, "alone\n", ""));
      }
      signal("CONT", frozen);
      assertThat(frozen.awaitExit().exit()).isEqualTo(Exit.LOST);
      assertThat(cut.awaitExit().exit()).isEqualTo(Exit.LOST);
      assertThat(cut.err()).contains("was not renewed in time");
      assertThat(List.of(cut.out(), killed.out())).containsOnly("started\ntold\n");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"INT", "TERM", "HUP"})
  void onASignalItEndsTheCommandAndReleases(String name) throws InterruptedException {
    Cli run =
        start(
            name
                + " --ttl 5m --once job -- sh -c 'trap \"echo told; exit\" TERM; echo started; sleep 300 & wait'");

    signal(name, run);

    assertThat(run.awaitExit().out()).isEqualTo("started\ntold\n");
    try (var fencelog = SERVICE.connect()) {
      fencelog.lease(name).acquire().close();
      assertThat(fencelog.read(name, "once/job")).isEmpty();
    }
  }

  @Test
  void itRenewsAndAtTheEndLeavesNothingBehind() throws IOException {
    String command =
        "exec 9>lock; flock 9; trap '' TERM; sleep 300 & echo started; read -r line; echo $line; exit 7";
    shell.with("COMMAND", command);
    Cli run = start("long --ttl 5s --grace 1s --kill-after 100ms -- sh -c \"$COMMAND\"");

    assertThat(shell.run("fencelog run long --wait 6s -- true").exit()).isEqualTo(Exit.HELD);
    run.process().getOutputStream().write("input\n".getBytes(UTF_8));

    assertThat(run.awaitExit()).isEqualTo(new Cli.Result(7, "started\ninput\n", ""));
    shell.output("flock -n lock true");
  }

  @Test
  void onATerminalTheCommandKeepsItAndItsOrphansStillEnd() {
    Programs.require("script");
    shell.with(
        "COMMAND", "exec 9>lock; flock 9; (setsid sleep 300 &); echo on the terminal >/dev/tty");

    String out =
        shell.output(
            "script -qec 'fencelog run tty -- sh -c \"$COMMAND\"' /dev/null; flock -n lock true");

    assertThat(out).contains("on the terminal");
  }

  @Test
  void theCommandGetsWhatItWouldUnderFlock() {
    try (var fencelog = SERVICE.connect()) {
      fencelog.queue("inherits").submit(Map.of("a", new byte[0]));
    }
    String script =
        """
        cat >probe <<'END'
        cat "$1"; read -r line <&3; echo "$line"; echo command >&4
        flock -n 5 && echo shares the lock
        printf '[%s]' "${@:2}" | od -An -c
        ls /proc/self/fd
        grep -E '^Sig(Blk|Ign)' /proc/self/status | sed -E 's/[0-9a-f]{12}//'
        tr '\\0' '\\n' </proc/$$/environ | grep -avE '^(FENCELOG_(RUN|RES|TOK)|_=)' | sort | cksum
        END
        seq 3 >numbers
        exported() { :; }; export -f exported
        under() (
          exec 3<numbers 4>written 5>locked; flock 5; read -r _ <&3; echo before >&4
          env --default-signal --ignore-signal=HUP a.b=1 java=mine bytes=$'\\xff' LC_ALL=C \\
            "$@" bash probe <(echo substituted) '' $'caf\\xe9' @numbers
          echo after >&4; cat written - <&3
        )
        under flock -o file >expected
        under fencelog run flock -- >actual
        diff -a expected actual >&2
        head -n 3 actual
        fencelog work inherits --wait 0 -- sh -c 'echo task >&7' 7>&1
        """;

    assertThat(shell.output(script)).isEqualTo("substituted\n2\nshares the lock\ntask\n");
  }

  @Test
  void aUserWithNoHomeGetsDescriptorsAndNoStrayFolder() {
    String script =
        """
        mkdir empty; cd empty; unset XDG_CACHE_HOME
        FENCELOG_JAVA_OPTS='-Duser.home=?' fencelog run homeless -- sh -c 'echo ran >&7' 7>&1
        ls -A
        """;

    assertThat(shell.output(script)).isEqualTo("ran\n");
  }

  @Test
  void theCommandRunsWithoutTheNativeLibraryAndWithoutSignalHandlers() {
    String script =
        """
        export FENCELOG_JAVA_OPTS='-Xrs -Djna.tmpdir=/dev/null/folder'
        fencelog run plain -- sh -c 'echo ran; exit 7' 7>&1 2>&1 || echo "exit $?"
        """;

    assertThat(shell.output(script))
        .contains("no file descriptor above 2", "ran\n")
        .endsWith("exit 7\n")
        .hasLineCount(3);
  }

  @Test
  void keysOnTheTerminalReachTheCommandOnceAndLeaveItToDecide() throws IOException {
    Cli terminal =
        onTerminal(
            """
            set -m
            fencelog run keys --kill-after 1ms -- sh -c "$COMMAND"
            echo suspended; fg >/dev/null; echo "exit $?"
            """,
            """
            for name in INT QUIT TERM; do trap "echo got $name" $name; done
            echo started; until read -r line; do :; done; sleep 1.2; exit $line
            """);

    type(CTRL_C, terminal);
    terminal.awaitOutput("got INT");
    type(CTRL_BACKSLASH, terminal);
    terminal.awaitOutput("got QUIT");
    type(CTRL_Z, terminal);
    terminal.awaitOutput("suspended");
    type("7\n", terminal);

    terminal.awaitOutput("exit \\d+\\s");
    assertThat(terminal.out())
        .contains("exit 7")
        .containsOnlyOnce("got INT")
        .doesNotContain("got TERM", "thread dump");
  }

  @Test
  void ctrlCLetsWhatTheCommandStartedCleanUpAndThenEndsTheCallersScript()
      throws IOException, InterruptedException {
    Cli terminal =
        onTerminal(
            "fencelog run loop --ttl 5m -- sh -c 'sleep 300 & sh -c \"$COMMAND\"; :'; echo went on",
            "trap 'sleep 0.5; echo cleaned up; exit' INT; trap 'echo got TERM' TERM; echo started; read -r _");

    type(CTRL_C, terminal);

    assertThat(terminal.process().waitFor(2, TimeUnit.MINUTES)).isTrue();
    assertThat(terminal.out()).contains("cleaned up").doesNotContain("got TERM", "went on");
    try (var fencelog = SERVICE.connect()) {
      assertThat(fencelog.lease("loop").tryAcquire()).isPresent();
    }
  }

  @Test
  void onATerminalAnIntThatMissedTheCommandStillEndsIt() throws IOException {
    String trap = "trap 'echo told; exit' TERM; echo started; ";
    Cli toRunAlone =
        onTerminal(
            "echo \"$COMMAND\" >no-shebang; chmod +x no-shebang; fencelog run alone -- ./no-shebang",
            trap + "kill -INT $PPID; sleep 300 & wait");
    Cli inOtherGroup =
        onTerminal(
            "fencelog run other -- timeout 300 sh -c \"$COMMAND\"", trap + "sleep 300 & wait");

    type(CTRL_C, inOtherGroup);

    toRunAlone.awaitOutput("told");
    inOtherGroup.awaitOutput("told");
  }

  @Test
  void aRevokeEndsTheCommand() {
    Cli run = start("revoked --ttl 1h -- sh -c 'echo started; sleep 300'");

    try (var fencelog = SERVICE.connect()) {
      fencelog.revoke("revoked", "looping");
    }

    assertThat(run.awaitExit().exit()).isEqualTo(Exit.LOST);
    assertThat(run.err()).contains("was revoked");
  }

  @Test
  void aSetEndsWithAnyOfItsMembersAndTheRestIsReleased() throws InterruptedException {
    shell.with(
        "COMMAND",
        "echo \"$FENCELOG_RESOURCES\"; fencelog write both/b v; echo started; sleep 300");
    Cli run = start("--all-of both/a both/b --ttl 30s --grace 5m -- sh -c \"$COMMAND\"");

    try (var fencelog = SERVICE.connect()) {
      fencelog.revoke("both/b", "looping");

      assertThat(run.awaitExit().exit()).isEqualTo(Exit.LOST);
      assertThat(run.out()).isEqualTo("both/a\nboth/b\n1\nstarted\n");
      assertThat(run.err()).contains("'both/b'", "was revoked");
      fencelog.lease("both/a").waitUpTo(Duration.ofMinutes(1)).acquire().close();
    }
  }

  @Test
  void aLeaderStandsAgainAfterALossAndEndsWithItsCommand() {
    shell.with("COMMAND", "test -e led && exit 7; touch led; echo started; sleep 300");
    Cli run = start("leader --lead --ttl 30s -- sh -c \"$COMMAND\"");

    try (var fencelog = SERVICE.connect()) {
      fencelog.revoke("leader", "deposed");
    }

    assertThat(run.awaitExit().exit()).isEqualTo(7);
    assertThat(run.err()).contains("was revoked", "standing again");
  }

  @Test
  void aJobOnThreeHostsRunsOnceUnlessItFails() {
    String script =
        """
        fencelog run cron --once today -- false || echo "exit $?"
        for host in a b c; do
          fencelog run cron --once today --holder $host --wait 2m -- echo ran &
          hosts+=($!)
        done
        for host in "${hosts[@]}"; do wait "$host"; done
        """;

    assertThat(shell.output(script)).isEqualTo("exit 1\nran\n");
  }

  @Test
  void withoutALeaseNothingRuns() throws IOException {
    try (var relay = new Relay(SERVICE.url())) {
      relay.cut();
      String script =
          """
          fencelog run r --url "$SILENT" --timeout 500ms -- echo ran || echo "exit $?"
          fencelog run r -- no-such-program || echo "exit $?"
          fencelog run r echo ran --json || echo "exit $?"
          """;

      assertThat(shell.with("SILENT", relay.url()).output(script))
          .isEqualTo("exit 12\nexit 127\nexit 2\n");
    }
  }
}
