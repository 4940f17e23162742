package io.fencelog.coordinator.cli.client;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The MCP server's tools for tasks and paths. The Python client's tests cover the rest. */
class McpIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  @AutoClose private final Shell shell;

  McpIT(@TempDir Path folder) throws IOException {
    shell = new Shell(folder, SERVICE.url());
  }

  private McpAgent startAgent() throws IOException {
    return new McpAgent(shell.start("exec fencelog mcp --ttl 20m"));
  }

  @Test
  void anAgentWorksThroughAQueue() throws IOException {
    McpAgent agent = startAgent();
    assertThat(
            agent.call(
                "submit",
                "{'queue':'q','tasks':[{'id':'a','value':'Sum up'},{'id':'b','max_attempts':1},{'id':'c'},{'id':'a'}]}"))
        .isEqualTo("Tasks added: 3. Left alone, since the queue has them already: 'a'.");
    assertThat(agent.call("acquire", "{'queue':'q'}"))
        .contains("'q/a'", "attempt 1")
        .endsWith("follows.\nSum up");
    assertThat(
            agent.call(
                "commit",
                "{'resource':'q/a','changes':[{'key':'x','delete':true}],'then':'finish'}"))
        .startsWith("ERROR Nothing was committed, and you still hold it");
    assertThat(
            agent.call(
                "commit",
                "{'resource':'q/a','changes':[{'key':'result','value':'42'}],'submit':{'queue':'next','tasks':[{'id':'a','delay_seconds':600}]},'then':'finish'}"))
        .contains("Tasks added: 1.", "is finished");
    assertThat(agent.call("acquire", "{'queue':'next'}")).startsWith("ERROR").contains("is ready");

    agent.call("acquire", "{'queue':'q'}");
    assertThat(agent.call("release", "{'resource':'q/b','reason':'no\\nsource'}"))
        .contains("not finished");
    agent.call("acquire", "{'queue':'q'}");
    agent.call("release", "{'resource':'q/c','cool_down_seconds':600}");
    assertThat(agent.call("status", "{'resource':'q/c'}")).contains("by a cool-down");
    assertThat(agent.call("my_leases", "{}")).isEqualTo("You hold no leases.");
    assertThat(agent.call("tasks", "{'queue':'q','state':'failed'}"))
        .contains("1 delayed, 0 running, 1 finished and 1 failed", "\"reason\":\"no source\"");
    assertThat(agent.call("entries", "{'prefix':'q/'}"))
        .endsWith("\n{\"resource\":\"q/a\",\"key\":\"result\",\"value\":\"42\",\"version\":1}");

    agent.call("retry", "{'resource':'q/b'}");
    assertThat(agent.call("acquire", "{'queue':'q'}")).contains("'q/b'");
    try (var fencelog = SERVICE.connect()) {
      fencelog.revoke("q/b", "a test");
    }
    assertThat(agent.call("commit", "{'resource':'q/b','then':'finish'}"))
        .startsWith("ERROR LEASE LOST");
    assertThat(agent.call("purge", "{'prefix':'q/'}")).startsWith("Resources purged: 2.");

    // Null stands for an argument that is left out, at any depth.
    assertThat(agent.call("acquire", "{'resource':'n','queue':null,'wait_seconds':null}"))
        .doesNotStartWith("ERROR");
    assertThat(
            agent.call(
                "commit",
                "{'resource':'n','changes':[{'key':'k','value':'v','delete':null,'expected_version':null}],'submit':null,'then':null}"))
        .doesNotStartWith("ERROR");
    assertThat(agent.call("write", "{'resource':'n','key':'k','value':null}"))
        .startsWith("ERROR")
        .contains("value");
    assertThat(agent.call("read", "{'resource':'n','key':'k','is_path':null}")).endsWith("\nv");
  }

  @Test
  void aListComesInPagesWithLongValuesCutShort() throws IOException {
    McpAgent agent = startAgent();
    String tasks =
        IntStream.rangeClosed(10, 60)
            .mapToObj(id -> "{'id':'" + id + "','value':'" + "v".repeat(201) + "'}")
            .collect(joining(","));
    agent.call("submit", "{'queue':'many','tasks':[" + tasks + "]}");

    assertThat(agent.call("tasks", "{'queue':'many'}"))
        .hasLineCount(51)
        .contains("{\"after\":\"59\"}");
    assertThat(agent.call("tasks", "{'queue':'many','after':'59'}"))
        .hasLineCount(2)
        .contains("\"id\":\"60\"", "valueIsCutShort")
        .doesNotContain("after", "v".repeat(201));
  }

  @Test
  void twoAgentsShareARepositoryFromTheirOwnWorktrees() throws IOException {
    Programs.require("git");
    shell.output(
        """
        git init -q app; cd app; mkdir src; touch src/app.py README; git add .; git commit -qm first
        git worktree add -q ../other; git config fencelog.repository shop
        fencelog check --install-hook
        """);
    var ann = new McpAgent(shell.start("cd app; exec fencelog mcp"));
    var bob = new McpAgent(shell.start("cd other/src; exec fencelog mcp --holder bob"));

    assertThat(ann.call("acquire", "{'resource':'git/shop/src'}"))
        .matches("ERROR .*Call acquire with paths, giving .*/app/src .*");
    assertThat(ann.call("acquire", "{'paths':['./src/','src/app.py']}")).startsWith("Acquired");
    assertThat(bob.call("acquire", "{'paths':['app.py']}"))
        .matches("ERROR .*/src/app.py' is inside '.*/src', which is held by '.*/app'.*");
    assertThat(bob.call("acquire", "{'paths':['../README']}")).startsWith("Acquired");
    assertThat(bob.call("leases", "{'path':'..'}"))
        .containsPattern("\n'README': held by you\n'src': held by '.*/app'");
    assertThat(bob.call("status", "{'resource':'..','is_path':true}")).contains("is not free");

    // The hook finds the program and the server without the environment's help.
    String commit = "unset FENCELOG_URL; PATH=${PATH#*:} git commit -qam edit";
    Cli.Result refused = shell.run("cd other; echo bob | tee README >src/app.py; " + commit);
    assertThat(refused.exit()).isOne();
    assertThat(refused.err())
        .containsPattern("'src/app.py' is in 'src', which is held by '.*/app'")
        .doesNotContain("README");
    assertThat(shell.run("cd app; echo ann >src/app.py; " + commit))
        .isEqualTo(new Cli.Result(0, "", ""));

    assertThat(ann.call("write", "{'resource':'src/app.py','is_path':true,'value':'done'}"))
        .startsWith("Wrote");
    assertThat(ann.call("acquire", "{'paths':['src/new.py']}")).contains("this session has held");
    assertThat(ann.call("acquire", "{'paths':['.']}")).contains("overlaps your own lease");
    assertThat(ann.call("acquire", "{'paths':['/']}")).contains("not in a git worktree");
    assertThat(ann.call("release", "{'resource':'src/app.py','is_path':true}")).contains("whole");
    assertThat(ann.call("release", "{'resource':'src'}")).startsWith("ERROR").contains("is_path");
    assertThat(ann.call("release", "{'resource':'src','is_path':true}")).startsWith("Released");
    assertThat(shell.run("cd other; " + commit)).isEqualTo(new Cli.Result(0, "", ""));

    assertThat(ann.call("acquire", "{'paths':['src'],'shared':true}")).contains("for reading only");
    assertThat(bob.call("acquire", "{'paths':['.'],'shared':true}")).startsWith("Acquired");
    assertThat(bob.call("write", "{'resource':'.','is_path':true,'value':''}")).startsWith("ERROR");
    assertThat(bob.call("my_leases", "{}")).startsWith("You hold:").hasLineCount(3);
  }

  @Test
  void aCallCostsTheLogLittleWithManyLeasesAndStillReportsALoss() throws IOException {
    McpAgent agent = startAgent();
    for (int i = 0; i < 40; i++) {
      assertThat(agent.call("acquire", "{'resource':'kept/" + i + "'}")).startsWith("Acquired");
    }
    agent.call("acquire", "{'all_of':['set/a','set/b']}");
    try (var fencelog = SERVICE.connect()) {
      long start = System.nanoTime();
      long before = fencelog.position().position();
      for (int i = 0; i < 20; i++) {
        assertThat(agent.call("my_leases", "{}")).startsWith("You hold:").hasLineCount(42);
      }
      long records = fencelog.position().position() - before;
      // The coordinator adds a tick after each silent second.
      long ticks = Duration.ofNanos(System.nanoTime() - start).toSeconds();
      assertThat(records).isBetween(20L, 2 * 20 + ticks);

      fencelog.revoke("kept/7", "a test");
      fencelog.revoke("set/b", "a test");
    }
    assertThat(agent.call("my_leases", "{}"))
        .startsWith("LEASE LOST: your lease on 'kept/7' was revoked")
        .contains("LEASE LOST: your lease on 'set/a', 'set/b' was revoked")
        .hasLineCount(42);
  }
}
