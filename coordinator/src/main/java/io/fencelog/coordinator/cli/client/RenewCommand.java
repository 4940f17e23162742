package io.fencelog.coordinator.cli.client;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {"Extend a lease by its TTL.", "Exits 11 if the lease is over."},
    footer = {
      "  fencelog renew reports/daily --token \"$token\"",
      "  fencelog renew --lease-file task.lease"
    })
final class RenewCommand extends ClientCommand {
  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "The leased name.")
  @Nullable String resource;

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Override
  int run(Api api) {
    return print(change(api, "renew", lease.identify(api, resource)));
  }
}
