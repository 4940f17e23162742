package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.WholeWait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Take a lease on a resource, and print its token.",
      "Nothing renews it for you: call `renew`, or use `run`. Exits 10 if it is held. With --any-of, --unless-key or --handed-to, the token is followed by a space and the resource."
    },
    footer = {
      "  token=$(fencelog acquire reports/daily --ttl 1m --wait 10s)",
      "  fencelog acquire tasks/42 --holder agent-7 --lease-file task.lease",
      "  fencelog acquire --any-of tasks/1 tasks/2 tasks/3 --unless-key result",
      "  fencelog acquire --all-of accounts/a accounts/b --lease-file both.lease"
    })
final class AcquireCommand extends ClientCommand {
  /** Refusals after which the ticket is known to hold nothing. */
  private static final List<String> EMPTY_HANDED = List.of("HELD", "FINISHED", "NOT_FOUND");

  @Parameters(
      paramLabel = "RESOURCE",
      description = "The name to lease, or several with --any-of or --all-of.")
  List<String> resources = new ArrayList<>();

  @Mixin AcquireOptions options = new AcquireOptions();

  @Option(
      names = "--lease-file",
      paramLabel = "FILE",
      description =
          "Keep the lease in this file, for the other verbs. If it has one already, go on with that.")
  @Nullable Path file;

  @Override
  int run(Api api) {
    LeaseFile saved = file == null ? null : LeaseFile.read(file).orElse(null);
    if (saved == null) {
      AcquireTarget wanted = options.wanted(resources);
      return show(wanted, acquire(api, wanted, null));
    }
    AcquireTarget asked =
        options.asksNothing(resources) ? saved.wanted() : options.wanted(resources);
    saved.check(asked);
    return show(
        asked,
        saved.token() != null
            ? resume(api, saved, saved.token())
            : acquire(api, saved.wanted(), saved.ticket()));
  }

  private int show(AcquireTarget wanted, Json grant) {
    if (json || !wanted.isPicked()) {
      return print(grant, "token");
    }
    // In this order, `read -r token resource` copes with spaces in a name.
    Output.line(grant.required("token") + " " + grant.requiredText("resource"));
    return Exit.DONE;
  }

  /**
   * Renews the lease that is saved in a lease file. It never acquires a new lease instead, because
   * the worker would carry on with state that it read under the old one.
   */
  private static Json resume(Api api, LeaseFile saved, long token) {
    try {
      return api.post("renew", LeaseOptions.request(saved.resources(), token), Api.newId())
          .orThrow();
    } catch (Failure failure) {
      String letGo = saved.resources().size() > 1 ? "release --lease-file " : "remove ";
      throw failure.exit() == Exit.LOST
          ? failure.adding(
              " To start afresh, " + letGo + saved.path() + ", acquire, and read the state again.")
          : failure;
    }
  }

  private Json acquire(Api api, AcquireTarget wanted, @Nullable String earlierTicket) {
    var wholeWait = new WholeWait(options.wait);
    String id = requestId == null ? Api.newId() : requestId;
    String ticket = requireNonNullElse(earlierTicket, id);
    boolean resumed = earlierTicket != null;
    Duration wait = options.wait;
    while (true) {
      LeaseFile saved = file == null ? null : new LeaseFile(file, wanted, ticket).save();
      Api.Response response = send(api, wanted, ticket, id, wait);
      if (response.ok()) {
        if (response.body().number("remainingMs") == null) {
          withdraw(api, wanted, ticket);
          throw new Failure(Exit.FAILED, Refusals.incompleteGrant("remainingMs"));
        }
        if (saved != null) {
          saved.granted(response.body());
        }
        return response.body();
      }
      String code = response.body().text("code", "");
      // Never use a new ticket after a retry under the caller's own --request-id: a second grant
      // would break the promise that calls with one id take effect once.
      boolean again = resumed || (response.repeat() && requestId == null);
      if (!again || !wholeWait.lostItsTicket(code)) {
        if (saved != null && (!resumed || EMPTY_HANDED.contains(code))) {
          saved.delete();
        }
        return response.orThrow();
      }
      if (wanted.kind() == AcquireTarget.Kind.ALL) {
        // If one member of the set has ended, the others are still held and would block the new
        // attempt.
        withdraw(api, wanted, ticket);
      }
      id = Api.newId();
      ticket = id;
      resumed = false;
      wait = wholeWait.left();
    }
  }

  private Api.Response send(
      Api api, AcquireTarget wanted, String ticket, String id, Duration wait) {
    Json body = wanted.toJson().with("ticket", ticket).with("waitMs", wait);
    if (wanted.kind() != AcquireTarget.Kind.HANDED) {
      options.terms.addTo(body).with("holder", options.holder());
    }
    try {
      return api.post("acquire", body, id, wait.plus(api.timeout()));
    } catch (Failure failure) {
      // Withdraw the acquire, which may have been granted unseen, unless a lease file or a request
      // id lets the caller recover that grant later.
      if (failure.exit() == Exit.UNAVAILABLE
          && api.reached()
          && file == null
          && requestId == null) {
        withdraw(api, wanted, ticket);
      }
      throw failure;
    }
  }

  private static void withdraw(Api api, AcquireTarget wanted, String ticket) {
    Json body = wanted.withdrawal(ticket);
    try {
      if (body != null) {
        api.post("release", body, Api.newId(), Duration.ofSeconds(2));
      }
    } catch (Failure ignored) {
      // The withdrawal is best effort. If there was a grant, nobody renews it, so it expires.
    }
  }
}
