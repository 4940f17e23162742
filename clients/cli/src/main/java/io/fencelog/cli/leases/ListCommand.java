package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.ListPrinter;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.paths.RepositoryPaths;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    description = {
      "List the live leases.",
      "A cool-down is no lease, so only `status` shows it. --json prints one lease a line."
    },
    footer = {
      "  fencelog list --prefix tasks/",
      "  fencelog list --path src/",
      "  fencelog list --holder agent-7 --json | jq -r .resource"
    })
public final class ListCommand extends IdempotentCommand {
  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only resources that start with this.")
  @Nullable String prefix;

  @Option(
      names = "--path",
      paramLabel = "PATH",
      description = "Only leases on, above or inside this file or directory of a git repository.")
  @Nullable String path;

  @Option(names = "--holder", paramLabel = "NAME", description = "Only this holder's leases.")
  @Nullable String holder;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if (path != null && prefix != null) {
      throw Failure.usage("give --prefix or --path, not both");
    }
    Json query =
        path == null
            ? new Json().with("prefix", prefix)
            : PathOverlap.query(
                RepositoryPaths.of(RepositoryPaths.here(), List.of(path)).resources().get(0));
    var listing = new ListPrinter("leases", json, "RESOURCE STATE TOKEN HOLDER LEFT WAITERS KIND");
    listing.print(remote, query.with("holder", holder), ListCommand::row);
    listing.noteIfEmpty("no live leases");
    return Exit.DONE;
  }

  private static List<String> row(Json lease) {
    return List.of(
        lease.text("resource", ""),
        lease.text("state", ""),
        String.valueOf(lease.required("token")),
        lease.text("holder", ""),
        Output.duration(lease.required("remainingMs")),
        String.valueOf(lease.required("waiters")),
        AcquireTarget.extent(lease));
  }
}
