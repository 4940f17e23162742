package io.fencelog.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.avro.Command;
import io.fencelog.cli.paths.PathException;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Transport;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Serves the tools to one client. Their names, descriptions and arguments are in tools.json. */
final class ToolServer implements AutoCloseable {
  private final Holdings holdings;
  private final LossCheck lossCheck;
  private final AcquireTool acquire;
  private final EntryTools entries;
  private final CommitTool commit;
  private final QueueTools queues;
  private final ListTools lists;
  private final LeaseTools leases;
  private final String url;
  private final Function<Throwable, String> explain;

  /**
   * Makes a server that has not begun to listen.
   *
   * @param terms the holder, maximum hold and any other terms of every lease
   * @param agentName the holder that the user gave, if any, from which a path's holder is made
   * @param url where the transport leads, for a user who has to look into an outage
   * @param explain puts an error of the transport into words, with what that user should check
   */
  ToolServer(
      Transport transport,
      Call call,
      Command terms,
      @Nullable String agentName,
      String url,
      Function<Throwable, String> explain) {
    this.url = url;
    this.explain = explain;
    holdings = new Holdings(transport, call);
    lossCheck = new LossCheck(transport, call);
    acquire = new AcquireTool(holdings, terms, agentName);
    var sender = new CommandSender(transport, call);
    entries = new EntryTools(holdings, sender);
    commit = new CommitTool(holdings, sender);
    queues = new QueueTools(sender);
    lists = new ListTools(sender);
    leases = new LeaseTools(holdings, sender, lists);
  }

  /** Returns when the client has hung up. */
  void serve(InputStream in, OutputStream out) {
    var json = new JacksonMcpJsonMapper(new ObjectMapper());
    var connection = new ClientConnection(new StdioServerTransportProvider(json, in, out));
    String version = ToolServer.class.getPackage().getImplementationVersion();
    var server =
        McpServer.sync(connection)
            .jsonMapper(json)
            .serverInfo("fencelog", requireNonNullElse(version, "unpackaged"))
            .capabilities(ServerCapabilities.builder().tools(false).build());
    try {
      server.instructions(text("instructions.txt"));
      for (Tool tool : json.readValue(text("tools.json"), Tool[].class)) {
        server.toolCall(tool, (exchange, request) -> answer(request));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.build();
    connection.awaitEnd();
  }

  /** Releases every lease, and withdraws every wait. */
  @Override
  public void close() {
    holdings.close();
  }

  private CallToolResult answer(CallToolRequest request) {
    var arguments = new Arguments(requireNonNullElse(request.arguments(), Map.of()));
    var result = CallToolResult.builder().isError(false);
    List<String> texts = new ArrayList<>();
    try {
      lossCheck.confirm(holdings.all());
      texts.addAll(use(request.name(), arguments.withPathsNamed()));
    } catch (ToolError e) {
      result.isError(true);
      texts.add(e.describe(url, explain));
    } catch (PathException e) {
      result.isError(true);
      texts.add("Nothing was done: " + e.getMessage() + ".");
    } catch (InterruptedException e) {
      // The client discards the result of a cancelled call, so leave any lost leases for the next
      // call to report.
      Thread.currentThread().interrupt();
      return result.isError(true).addTextContent("The call was cancelled.").build();
    }
    texts.addAll(0, holdings.takeLosses().stream().map(ToolMessages::lost).toList());
    return result.textContent(texts).build();
  }

  private List<String> use(String tool, Arguments arguments) throws InterruptedException {
    return switch (tool) {
      case "acquire" -> acquire.acquire(arguments);
      case "release" -> List.of(leases.release(arguments));
      case "my_leases" -> List.of(leases.myLeases());
      case "status" -> leases.status(arguments);
      case "leases" -> leases.leases(arguments);
      case "read" -> entries.read(arguments);
      case "write" -> List.of(entries.write(arguments));
      case "commit" -> List.of(commit.commit(arguments));
      case "submit" -> List.of(queues.submit(arguments));
      case "tasks" -> lists.tasks(arguments);
      case "entries" -> lists.entries(arguments);
      case "retry" -> List.of(queues.retry(arguments));
      case "purge" -> List.of(queues.purge(arguments));
      default -> throw new IllegalStateException("no code for the tool " + tool);
    };
  }

  private static String text(String name) throws IOException {
    try (InputStream in = requireNonNull(ToolServer.class.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
