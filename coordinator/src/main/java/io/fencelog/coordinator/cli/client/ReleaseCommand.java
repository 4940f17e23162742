package io.fencelog.coordinator.cli.client;

import io.fencelog.coordinator.cli.Exit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "End your lease, so that the next in line gets it at once.",
      "Removes the lease file. Exits 11 if the lease was already over."
    },
    footer = {
      "  fencelog release reports/daily --token \"$token\"",
      "  fencelog release --lease-file task.lease"
    })
final class ReleaseCommand extends ClientCommand {
  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "The leased name.")
  @Nullable String resource;

  @Mixin LeaseOptions lease = new LeaseOptions();

  @Override
  int run(Api api) {
    LeaseFile saved = lease.saved(resource);
    if (saved == null) {
      return print(change(api, "release", lease.identify(api, resource)));
    }
    Json body = new Json().with("resource", saved.resource()).with("token", saved.token());
    if (saved.token() == null) {
      body.with("ticket", saved.ticket());
    }
    Json answer;
    try {
      answer = change(api, "release", body);
    } catch (Failure failure) {
      // A token that the server never granted may be good on the server that was meant.
      if (failure.exit() == Exit.LOST && !"UNKNOWN_TOKEN".equals(failure.problem().text("code"))) {
        saved.delete();
      }
      throw failure;
    }
    saved.delete();
    return print(answer);
  }
}
