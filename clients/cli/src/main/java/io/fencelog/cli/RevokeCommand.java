package io.fencelog.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "End someone's lease at once, and print the token that it had.",
      "Exits 14 if there is no live lease."
    },
    footer = "  fencelog revoke tasks/42 --if-token 17 --reason 'agent is looping'")
final class RevokeCommand extends ClientCommand {
  @Parameters(paramLabel = "RESOURCE", description = "The leased name.")
  @Nullable String resource;

  @Mixin TakeOptions take = new TakeOptions();

  @Override
  int run(Remote remote) throws InterruptedException {
    return print(
        change(remote, "revoke", take.addTo(new Json().with("resource", resource))), "token");
  }
}
