package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The MCP server's tools for tasks. The Python client's tests cover the protocol and leases. */
class McpIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  @AutoClose private final Cli server = Cli.start("mcp", "--url", SERVICE.url());
  private int calls;

  @BeforeEach
  void initialize() throws IOException {
    ask(
        "initialize",
        "{'protocolVersion':'2025-06-18','capabilities':{},'clientInfo':{'name':'test','version':'1'}}");
    send("{'jsonrpc':'2.0','method':'notifications/initialized'}");
  }

  @Test
  void anAgentWorksThroughAQueue() throws IOException {
    assertThat(
            call(
                "submit",
                "{'queue':'q','tasks':[{'id':'a','value':'Sum up'},{'id':'b','max_attempts':1},{'id':'c'},{'id':'a'}]}"))
        .isEqualTo("Tasks added: 3. Left alone, since the queue has them already: 'a'.");
    assertThat(call("acquire", "{'queue':'q'}"))
        .contains("'q/a'", "attempt 1")
        .endsWith("follows.\nSum up");
    assertThat(
            call(
                "commit",
                "{'resource':'q/a','changes':[{'key':'x','delete':true}],'then':'finish'}"))
        .startsWith("ERROR Nothing was committed, and you still hold it");
    assertThat(
            call(
                "commit",
                "{'resource':'q/a','changes':[{'key':'result','value':'42'}],'submit':{'queue':'next','tasks':[{'id':'a','delay_seconds':600}]},'then':'finish'}"))
        .contains("Tasks added: 1.", "is finished");
    assertThat(call("acquire", "{'queue':'next'}")).startsWith("ERROR").contains("is ready");

    call("acquire", "{'queue':'q'}");
    assertThat(call("release", "{'resource':'q/b','reason':'no\\nsource'}"))
        .contains("not finished");
    call("acquire", "{'queue':'q'}");
    call("release", "{'resource':'q/c','cool_down_seconds':600}");
    assertThat(call("status", "{'resource':'q/c'}")).contains("by a cool-down");
    assertThat(call("my_leases", "{}")).isEqualTo("You hold no leases.");
    assertThat(call("tasks", "{'queue':'q','state':'failed'}"))
        .contains("1 delayed, 0 running, 1 finished and 1 failed", "\"reason\":\"no source\"");
    assertThat(call("entries", "{'prefix':'q/'}"))
        .endsWith("\n{\"resource\":\"q/a\",\"key\":\"result\",\"value\":\"42\",\"version\":1}");

    call("retry", "{'resource':'q/b'}");
    assertThat(call("acquire", "{'queue':'q'}")).contains("'q/b'");
    try (var fencelog = SERVICE.connect()) {
      fencelog.revoke("q/b", "a test");
    }
    assertThat(call("commit", "{'resource':'q/b','then':'finish'}")).startsWith("ERROR LEASE LOST");
    assertThat(call("purge", "{'prefix':'q/'}")).startsWith("Resources purged: 2.");
  }

  @Test
  void aListComesInPagesWithLongValuesCutShort() throws IOException {
    String tasks =
        IntStream.rangeClosed(10, 60)
            .mapToObj(id -> "{'id':'" + id + "','value':'" + "v".repeat(201) + "'}")
            .collect(joining(","));
    call("submit", "{'queue':'many','tasks':[" + tasks + "]}");

    assertThat(call("tasks", "{'queue':'many'}")).hasLineCount(51).contains("{\"after\":\"59\"}");
    assertThat(call("tasks", "{'queue':'many','after':'59'}"))
        .hasLineCount(2)
        .contains("\"id\":\"60\"", "valueIsCutShort")
        .doesNotContain("after", "v".repeat(201));
  }

  /** Returns the result's blocks on a line each, after "ERROR " if it is one. */
  private String call(String tool, String arguments) throws IOException {
    JsonNode result = ask("tools/call", "{'name':'" + tool + "','arguments':" + arguments + "}");
    return (result.get("isError").asBoolean() ? "ERROR " : "")
        + String.join("\n", result.get("content").findValuesAsText("text"));
  }

  private JsonNode ask(String method, String parameters) throws IOException {
    send(
        "{'jsonrpc':'2.0','id':%s,'method':'%s','params':%s}"
            .formatted(++calls, method, parameters));
    String answer =
        server.awaitOutput("(?m)^\\{\"jsonrpc\":\"2.0\",\"id\":" + calls + ",.*\n").group();
    return new ObjectMapper().readTree(answer).required("result");
  }

  private void send(String json) throws IOException {
    server.process().getOutputStream().write((json.replace('\'', '"') + "\n").getBytes(UTF_8));
    server.process().getOutputStream().flush();
  }
}
