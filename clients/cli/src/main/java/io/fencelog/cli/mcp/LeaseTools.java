package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.ResourceState;
import io.fencelog.cli.paths.RepositoryPaths;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** The tools {@code release}, {@code my_leases}, {@code status} and {@code leases}. */
final class LeaseTools {
  private final Holdings holdings;
  private final CommandSender sender;
  private final ListTools lists;

  LeaseTools(Holdings holdings, CommandSender sender, ListTools lists) {
    this.holdings = holdings;
    this.sender = sender;
    this.lists = lists;
  }

  String release(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Holding holding = holdings.of(name);
    Holding above = holdings.covering(name);
    if (holding == null && above != null && above.loss() == null) {
      throw new ToolError(
          "Nothing was released: %s is part of your lease on %s, which can only be released whole."
              .formatted(quote(name), ToolMessages.names(above.resources())));
    }
    if (holding == null || holding.loss() != null) {
      throw new ToolError(
          "There is nothing to release: you do not hold "
              + quote(name)
              + "."
              + ToolMessages.pathHint(arguments, holdings.all()));
    }
    Long coolDownMs = arguments.millis("cool_down_seconds");
    String reason = arguments.text("reason");
    if (coolDownMs != null || reason != null) {
      return release(holding, coolDownMs, reason);
    }
    String released = ToolMessages.released(holding);
    try {
      holdings.release(holding.lease()).get();
      return released;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw new ToolError(ToolMessages.lost(Map.entry(holding, loss)));
      }
      return released + " Fencelog did not confirm it, so others may wait until it runs out.";
    }
  }

  private String release(Holding holding, @Nullable Long coolDownMs, @Nullable String reason)
      throws InterruptedException {
    Command release = Commands.byToken(CommandKind.RELEASE, holding.resources(), holding.token());
    release.setCoolDownMs(coolDownMs);
    release.setReason(reason == null ? null : Commands.asReason(reason));
    Answer answer =
        CommandSender.await(
            holdings.end(holding, release), "The lease ends anyway, so stop the work.");
    if (Holdings.showsLoss(holding, release, answer)) {
      throw new ToolError("There was nothing to release.");
    }
    CommandSender.accepted(release, answer, "Nothing was released, and you still hold it");
    return ToolMessages.released(holding);
  }

  String myLeases() {
    List<Holding> held = holdings.all().stream().filter(h -> h.loss() == null).toList();
    return held.isEmpty()
        ? "You hold no leases."
        : held.stream().map(LeaseTools::describe).collect(joining("\n", "You hold:\n", ""));
  }

  private static String describe(Holding holding) {
    return "- "
        + holding.resources().stream().map(Refusals::quote).collect(joining(", "))
        + (holding.resources().size() > 1 ? " as one set" : "")
        + ToolMessages.extent(holding.shared(), holding.subtree())
        + (holding.isTask() ? ", a task to finish with commit" : "")
        + ", for at most another "
        + ToolMessages.time(holding.left())
        + (holding.lease().state() == LeaseState.AT_RISK
            ? " (AT RISK: it may end in " + ToolMessages.time(holding.lease().remaining()) + ")"
            : "");
  }

  List<String> status(Arguments arguments) throws InterruptedException {
    String name = arguments.resource();
    Command inspect = Commands.of(CommandKind.INSPECT, name);
    Outcome status =
        CommandSender.accepted(inspect, sender.ask(inspect, "Try again."), "The status is unknown");
    String queue = status.getWaiters() == 0 ? "" : " Agents waiting: " + status.getWaiters() + ".";
    if (status.getState() != ResourceState.FREE) {
      boolean yours = isYours(requireNonNullElse(status.getBlockedBy(), name), status.getToken());
      return List.of(ToolMessages.inTheWay(name, status, yours) + "." + queue);
    }
    if (arguments.isTrue("is_path")) {
      // A path is leased with all that is beneath it, which an inspection does not look at.
      Outcome page = lists.page(around(name), arguments, Outcome::getLeases);
      if (!page.getLeases().isEmpty()) {
        return show(quote(name) + " is not free, because of what is held inside it. ", page, true);
      }
    }
    return List.of(quote(name) + " is free. To work on it, call acquire." + queue);
  }

  List<String> leases(Arguments arguments) throws InterruptedException {
    String path = arguments.text("path");
    String prefix = arguments.text("prefix");
    if (path != null && prefix != null) {
      throw new ToolError("Nothing was listed. Give path or prefix, not both.");
    }
    Command list =
        path == null
            ? Commands.under(CommandKind.LIST_LEASES, requireNonNullElse(prefix, ""))
            : around(Arguments.resourceAt(path));
    Outcome page = lists.page(list, arguments, Outcome::getLeases);
    return page.getLeases().isEmpty()
        ? List.of("Nobody holds anything there.")
        : show("", page, path != null);
  }

  private static Command around(String name) {
    Command list = Commands.of(CommandKind.LIST_LEASES, name);
    list.setSubtree(true);
    return list;
  }

  private List<String> show(String opening, Outcome page, boolean asPaths) {
    return List.of(
        opening
            + "The leases follow, one on each line."
            + (asPaths ? " Their paths start at the repository's root." : "")
            + ListTools.more("leases", page),
        page.getLeases().stream().map(lease -> line(lease, asPaths)).collect(joining("\n")));
  }

  private String line(LeaseInfo lease, boolean asPath) {
    String name = lease.getResource();
    return quote(asPath ? RepositoryPaths.path(name) : name)
        + ToolMessages.extent(
            Boolean.TRUE.equals(lease.getShared()),
            !asPath && Boolean.TRUE.equals(lease.getSubtree()))
        + (isYours(name, lease.getToken())
            ? ": held by you"
            : ": held by %s, with %s left unless it is renewed"
                .formatted(
                    quote(lease.getHolder()),
                    ToolMessages.time(Duration.ofMillis(lease.getRemainingMs()))));
  }

  private boolean isYours(String resource, @Nullable Long token) {
    return token != null
        && holdings.all().stream()
            .anyMatch(own -> own.loss() == null && own.token() == token && own.covers(resource));
  }
}
