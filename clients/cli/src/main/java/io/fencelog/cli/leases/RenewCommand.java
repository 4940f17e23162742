package io.fencelog.cli.leases;

import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Remote;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {"Extend a lease by its TTL.", "Exits 11 if the lease is over."},
    footer = {
      "  fencelog renew reports/daily --token \"$token\"",
      "  fencelog renew --lease-file task.lease"
    })
public final class RenewCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", description = "The leased name, or every name of a set.")
  List<String> resources = new ArrayList<>();

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    return print(
        change(remote, "renew", lease.identifyAll(remote, lease.path.resources(resources))));
  }
}
