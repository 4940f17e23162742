package io.fencelog.cli;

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
      "  fencelog list --holder agent-7 --json | jq -r .resource"
    })
final class ListCommand extends ClientCommand {
  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only resources that start with this.")
  @Nullable String prefix;

  @Option(names = "--holder", paramLabel = "NAME", description = "Only this holder's leases.")
  @Nullable String holder;

  @Override
  int run(Remote remote) throws InterruptedException {
    var listing = new Listing("leases", json, "RESOURCE STATE TOKEN HOLDER LEFT WAITERS");
    listing.print(
        remote, new Json().with("prefix", prefix).with("holder", holder), ListCommand::row);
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
        String.valueOf(lease.required("waiters")));
  }
}
