package io.fencelog.cli.mcp;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.HolderLabel;
import io.fencelog.cli.leases.KeeperCalls;
import io.fencelog.cli.leases.TermsOptions;
import io.fencelog.cli.output.Output;
import io.fencelog.client.internal.http.HttpTransport;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Offer leases and task queues as tools to an AI agent, over the Model Context Protocol.",
      "The agent's program starts this, and talks to it on standard input and output. It renews the agent's leases up to --max-hold, 30m by default, and releases them when it ends."
    },
    footer = "  fencelog mcp --holder reviewer --max-hold 1h")
public final class McpCommand extends IdempotentCommand {
  private static final Duration DEFAULT_MAX_HOLD = Duration.ofMinutes(30);

  @Mixin TermsOptions terms = new TermsOptions();

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description =
          "A label that others see. Default: FENCELOG_HOLDER, or user@host:pid. For paths, the label names the worktree.")
  @Nullable String holder;

  @Override
  protected int run(Remote remote) {
    if (json || requestId != null) {
      throw Failure.usage("mcp takes neither --json nor --request-id");
    }
    if (terms.maxHold == null) {
      terms.maxHold = DEFAULT_MAX_HOLD;
    }
    // Standard output carries the protocol, and a stray line from any library would end the
    // client's session.
    System.setOut(System.err);
    var server =
        new ToolServer(
            new HttpTransport(remote.api(), false),
            remote.call(null),
            KeeperCalls.withTerms(
                new io.fencelog.avro.Command(), terms, HolderLabel.ofProcess(holder)),
            HolderLabel.chosen(holder),
            remote.urls(),
            error -> Failure.of(error).getMessage());
    // The shutdown hook releases the leases, both at the end of the input and on a signal.
    Runtime.getRuntime().addShutdownHook(new Thread(server::close));
    server.serve(System.in, new FileOutputStream(FileDescriptor.out));
    return Exit.DONE;
  }

  /** Reports only on standard error, because standard output carries the protocol. */
  @Override
  protected void report(Failure failure) {
    Output.note(failure.getMessage());
  }
}
