package io.fencelog.cli.entries;

import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.LeaseOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Remove an entry under a lease, and print the version that the delete counts as.",
      "Exits 11 if the token is not the live lease's, and 14 if there is no such entry."
    },
    footer = "  fencelog delete reports/daily --token \"$token\" --key state")
public final class DeleteCommand extends IdempotentCommand {
  @Parameters(
      paramLabel = "RESOURCE",
      arity = "0..1",
      description = "A name that the lease covers.")
  @Nullable String resource;

  @Mixin LeaseOptions lease = new LeaseOptions();
  @Mixin EntryOptions entry = new EntryOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    return print(
        change(remote, "delete", entry.addTo(lease.identify(remote, resource))), "version");
  }
}
