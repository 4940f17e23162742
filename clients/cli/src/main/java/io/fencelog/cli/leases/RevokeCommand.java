package io.fencelog.cli.leases;

import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "End someone's lease at once, and print the token that it had.",
      "Exits 14 if there is no live lease. A shared lease needs --if-token, since a name may have several; `list` shows their tokens."
    },
    footer = "  fencelog revoke tasks/42 --if-token 17 --reason 'agent is looping'")
public final class RevokeCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", description = "The leased name.")
  @Nullable String resource;

  @Mixin PathOption path = new PathOption();
  @Mixin RevokeOptions take = new RevokeOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    Json body = take.addTo(new Json().with("resource", path.resource(resource)));
    try {
      return print(change(remote, "revoke", body), "token");
    } catch (Failure failure) {
      throw take.ifToken == null && failure.getMessage().endsWith("needs ifToken")
          ? failure.adding("; find its token with `list`, and give --if-token")
          : failure;
    }
  }
}
