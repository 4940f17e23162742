package io.fencelog.cli.leases;

import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Give a resource to a named holder, and print the new token.",
      "It ends the live lease and goes ahead of the queue. Pass the token to the new holder, who renews it."
    },
    footer = "  fencelog transfer tasks/42 --holder reviewer --if-token 17")
public final class TransferCommand extends IdempotentCommand {
  @Parameters(paramLabel = "RESOURCE", description = "The name to hand over.")
  @Nullable String resource;

  @Option(names = "--holder", required = true, paramLabel = "NAME", description = "The new holder.")
  @Nullable String holder;

  @Option(
      names = "--principal",
      paramLabel = "NAME",
      description = "Whose API key may use the new lease. Default: your own.")
  @Nullable String principal;

  @Mixin PathOption path = new PathOption();
  @Mixin RevokeOptions take = new RevokeOptions();
  @Mixin TermsOptions terms = new TermsOptions();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    Json body =
        new Json()
            .with("resource", path.resource(resource))
            .with("holder", holder)
            .with("principal", principal);
    return print(change(remote, "transfer", terms.addTo(take.addTo(body))), "token");
  }
}
