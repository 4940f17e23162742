package io.fencelog.coordinator.cli.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.coordinator.cli.Exit;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Take a lease on a resource, and print its token.",
      "Nothing renews it for you: call `renew`, or use `run`. Exits 10 if it is held."
    },
    footer = {
      "  token=$(fencelog acquire reports/daily --ttl 1m --wait 10s)",
      "  fencelog acquire tasks/42 --holder agent-7 --lease-file task.lease"
    })
final class AcquireCommand extends ClientCommand {
  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "The name to lease.")
  @Nullable String resource;

  @Mixin AcquireOptions options = new AcquireOptions();

  @Option(
      names = "--lease-file",
      paramLabel = "FILE",
      description =
          "Keep the lease in this file, for the other verbs. If it has one already, go on with that.")
  @Nullable Path file;

  @Override
  int run(Api api) {
    LeaseFile saved = file == null ? null : LeaseFile.read(file, resource).orElse(null);
    if (saved != null && saved.token() != null) {
      return print(resume(api, saved), "token");
    }
    if (saved == null && resource == null) {
      throw Failure.usage("name the RESOURCE to acquire");
    }
    String name = saved != null ? saved.resource() : requireNonNull(resource);
    return print(acquire(api, name, saved == null ? null : saved.ticket()), "token");
  }

  /** Never a new lease: the worker would carry on with what it knew under the old one. */
  private static Json resume(Api api, LeaseFile saved) {
    Json own = new Json().with("resource", saved.resource()).with("token", saved.token());
    try {
      return api.post("renew", own, Api.newId()).orThrow();
    } catch (Failure failure) {
      throw failure.exit() == Exit.LOST
          ? failure.adding(
              " To start afresh, remove " + saved.path() + ", acquire, and read the state again.")
          : failure;
    }
  }

  private Json acquire(Api api, String name, @Nullable String earlierTicket) {
    long start = System.nanoTime();
    String id = requestId == null ? Api.newId() : requestId;
    String ticket = requireNonNullElse(earlierTicket, id);
    boolean resumed = earlierTicket != null;
    Duration wait = options.wait;
    while (true) {
      LeaseFile saved = file == null ? null : new LeaseFile(file, name, ticket, null).save();
      Api.Response response = send(api, name, ticket, id, wait);
      if (response.ok()) {
        if (saved != null) {
          saved.granted(response.body().required("token"));
        }
        return response.body();
      }
      // Under the caller's own id, a second grant would break the promise of one effect.
      boolean again = resumed || (response.repeat() && requestId == null);
      if (!again || !options.lostItsTicket(response.body().text("code", ""), start)) {
        if (saved != null && (!resumed || response.refused("HELD"))) {
          saved.delete();
        }
        return response.orThrow();
      }
      id = Api.newId();
      ticket = id;
      resumed = false;
      wait = options.waitLeft(start);
    }
  }

  private Api.Response send(Api api, String name, String ticket, String id, Duration wait) {
    Json body = new Json().with("resource", name).with("ticket", ticket);
    options.terms.addTo(body).with("holder", options.holder()).with("waitMs", wait);
    try {
      return api.post("acquire", body, id, wait.plus(api.timeout()));
    } catch (Failure failure) {
      // With a file or an id, the caller can come back for a grant that it has not heard of.
      if (failure.exit() == Exit.UNAVAILABLE
          && api.reached()
          && file == null
          && requestId == null) {
        withdraw(api, name, ticket);
      }
      throw failure;
    }
  }

  private static void withdraw(Api api, String name, String ticket) {
    try {
      Json body = new Json().with("resource", name).with("ticket", ticket);
      api.post("release", body, Api.newId(), Duration.ofSeconds(2));
    } catch (Failure ignored) {
      // If there was a grant, nobody renews it.
    }
  }
}
