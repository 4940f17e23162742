package io.fencelog.cli.leases;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Outcome;
import io.fencelog.cli.AvroPreloader;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.Output;
import io.fencelog.client.internal.Transport;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Take a lease on a resource, and print its token.",
      "Nothing renews it for you: call `renew`, or use `run`. Exits 10 if it is held. If the server picks the resource, as with --any-of or --queue, the token is followed by a space and the resource. --json adds a task's value and attempt."
    },
    footer = {
      "  token=$(fencelog acquire reports/daily --ttl 1m --wait 10s)",
      "  fencelog acquire tasks/42 --holder agent-7 --lease-file task.lease",
      "  fencelog acquire --any-of tasks/1 tasks/2 tasks/3 --wait 1m",
      "  fencelog acquire --queue research --lease-file task.lease --json | jq -r .value",
      "  fencelog acquire --path src/ README.md --ttl 10m --lease-file ../edit.lease",
      "  fencelog acquire datasets/2031 --subtree --shared --wait 1m",
      "  fencelog acquire --all-of accounts/a accounts/b --lease-file both.lease"
    })
public final class AcquireCommand extends IdempotentCommand {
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

  /** The lease file with the ticket that was last sent. */
  private volatile @Nullable LeaseFile pending;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    AvroPreloader.await();
    LeaseFile saved = file == null ? null : LeaseFile.read(file).orElse(null);
    if (saved == null) {
      AcquireTarget target = options.target(resources);
      return show(target, acquire(remote, target, null));
    }
    AcquireTarget asked =
        options.asksNothing(resources) ? saved.target() : options.target(resources);
    saved.check(asked);
    return show(
        asked,
        saved.token() != null
            ? resume(remote, saved, saved.token())
            : acquire(remote, saved.target(), saved.ticket()));
  }

  private int show(AcquireTarget target, Json grant) {
    if (json || !target.isPicked()) {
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
  private static Json resume(Remote remote, LeaseFile saved, long token)
      throws InterruptedException {
    try {
      // Only a renewal by ticket repeats a task's value and attempt.
      Json lease =
          saved.target().kind() == AcquireTarget.Kind.TASK
              ? saved.target().byTicket(saved.ticket())
              : LeaseOptions.request(saved.resources(), token);
      return remote.post("renew", lease, null);
    } catch (Failure failure) {
      String letGo = saved.resources().size() > 1 ? "release --lease-file " : "remove ";
      throw failure.exit() == Exit.LOST
          ? failure.adding(
              " To start afresh, " + letGo + saved.path() + ", acquire, and read the state again.")
          : failure;
    }
  }

  Json acquire(Remote remote, AcquireTarget target, @Nullable String earlierTicket)
      throws InterruptedException {
    String ticket =
        earlierTicket != null
            ? earlierTicket
            : requireNonNullElse(requestId, UUID.randomUUID().toString());
    var command = KeeperCalls.command(target, options, ticket);
    var http = new HttpTransport(remote.api(), false);
    Transport transport =
        file == null && requestId == null
            ? http
            : new ResumableTransport(http, earlierTicket, next -> save(target, next));
    try (var keepers = new Keepers(transport)) {
      KeptLease attempt = keepers.handOver(command, remote.call(requestId));
      if (transport.equals(http)) {
        withdrawOnExit(attempt, remote, http);
      }
      Outcome outcome = KeeperCalls.awaitGrant(command, attempt);
      var grant = new Json(CommandRoute.response(command, outcome));
      if (pending != null) {
        pending.granted(grant);
      }
      return grant;
    } catch (Failure failure) {
      KeeperCalls.awaitWithdrawal(remote, http);
      LeaseFile saved = pending;
      if (saved != null
          && failure.isRefusal()
          && (!saved.ticket().equals(earlierTicket) || EMPTY_HANDED.contains(failure.code()))) {
        saved.delete();
      }
      throw failure;
    }
  }

  /** An interrupted wait that nothing could resume must not keep its place, or be granted. */
  private static void withdrawOnExit(KeptLease attempt, Remote remote, HttpTransport http) {
    Runnable withdraw =
        () -> {
          try {
            if (!attempt.decision().isDone() && attempt.cancelUnlessGranted()) {
              KeeperCalls.awaitWithdrawal(remote, http);
            }
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
        };
    Runtime.getRuntime().addShutdownHook(new Thread(withdraw));
  }

  private void save(AcquireTarget target, String ticket) {
    if (file != null && (pending == null || !pending.ticket().equals(ticket))) {
      pending = new LeaseFile(file, target, ticket).save();
    }
  }
}
