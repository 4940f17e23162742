package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.cli.paths.RepositoryPaths;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.KeptLease;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tool {@code acquire}. */
final class AcquireTool {
  /**
   * The most leases that one session may hold. A model that holds more has forgotten to release.
   */
  private static final int MAX_LEASES = 100;

  private final Holdings holdings;
  private final Command terms;
  private final @Nullable String agentName;

  AcquireTool(Holdings holdings, Command terms, @Nullable String agentName) {
    this.holdings = holdings;
    this.terms = terms;
    this.agentName = agentName;
  }

  List<String> acquire(Arguments arguments) throws InterruptedException {
    Command command = command(arguments);
    List<String> names = Commands.resources(command);
    boolean picks = command.getKind() == CommandKind.ACQUIRE_ANY && names.size() > 1;
    if (arguments.names("paths") == null) {
      names.forEach(AcquireTool::requireNoFile);
    }
    checkOwn(command, picks);

    Holding holding = hold(command, picks);
    String acquired =
        "Acquired "
            + ToolMessages.names(holding.resources())
            + ToolMessages.extent(holding.shared(), holding.subtree())
            + ". It is yours until you release it, for at most "
            + ToolMessages.time(holding.maxHold())
            + ". ";
    if (holding.isTask()) {
      Outcome task = holding.lease().decision().join().outcome();
      return ToolMessages.withValue(
          acquired
              + "This is attempt "
              + task.getAttempt()
              + " at the task. When it is done, call commit with its result and then \"finish\"."
              + " If you cannot do it, call release with a reason. ",
          task.getValue());
    }
    String key = command.getUnlessKey();
    return List.of(
        acquired
            + (key == null || holding.shared()
                ? "Call release when you are done."
                : "When you are done, write the key "
                    + quote(key)
                    + " to mark it, and call release."));
  }

  private Holding hold(Command command, boolean picks) throws InterruptedException {
    KeptLease lease = holdings.ask(command);
    Holding holding = null;
    try {
      Answer answer = lease.decision().get();
      Outcome outcome = answer.outcome();
      if (answer.refused()) {
        throw new ToolError(refusal(command, Commands.resources(command), picks, outcome));
      }
      Duration maxHold = Duration.ofMillis(terms.getMaxHoldMs());
      holding =
          new Holding(
              lease.resources(),
              outcome.getToken(),
              lease,
              command.getHolder(),
              command.getShared() != null,
              command.getSubtree() != null,
              command.getQueue() != null,
              System.nanoTime(),
              maxHold);
      holdings.add(holding);
      return holding;
    } catch (ExecutionException e) {
      throw ToolError.unanswered(e, "Nothing was acquired, so do not do the work. Try again.");
    } finally {
      if (holding == null) {
        lease.withdraw();
        var unused = holdings.release(lease);
      }
    }
  }

  private Command command(Arguments arguments) {
    String one = arguments.text("resource");
    List<String> any = arguments.names("any_of");
    List<String> all = arguments.names("all_of");
    String unlessKey = arguments.text("unless_key");
    String queue = arguments.text("queue");
    List<String> paths = arguments.names("paths");
    if (Stream.of(one, paths, any, all, queue).filter(Objects::nonNull).count() != 1) {
      throw new ToolError(
          "Nothing was acquired. Give exactly one of resource, paths, any_of, all_of and queue.");
    }
    if ((all != null || paths != null || queue != null) && unlessKey != null) {
      throw new ToolError("Nothing was acquired. unless_key goes with resource or any_of only.");
    }
    Command command = Commands.copy(terms);
    command.setTicket(UUID.randomUUID().toString());
    command.setWaitMs(arguments.millis("wait_seconds"));
    command.setShared(arguments.isTrue("shared") ? true : null);
    command.setSubtree((arguments.isTrue("subtree") || paths != null) ? true : null);
    if (paths != null) {
      // This process cannot follow its agent into another worktree, so the paths say where it is.
      RepositoryPaths found = RepositoryPaths.of(RepositoryPaths.here(), paths);
      command.setHolder(found.agent(agentName).label());
      List<String> names = NameTree.outermost(found.resources());
      all = names.size() > 1 ? names : null;
      one = names.get(0);
    }
    if (queue != null) {
      if (command.getShared() != null || command.getSubtree() != null) {
        throw new ToolError("Nothing was acquired. queue goes with neither shared nor subtree.");
      }
      command.setKind(CommandKind.ACQUIRE_TASK);
      command.setQueue(queue);
    } else if (all != null) {
      command.setKind(CommandKind.ACQUIRE_ALL);
      command.setResources(all);
    } else if (any != null || unlessKey != null) {
      command.setKind(CommandKind.ACQUIRE_ANY);
      command.setResources(any != null ? any : List.of(requireNonNull(one)));
      command.setUnlessKey(unlessKey);
    } else {
      command.setKind(CommandKind.ACQUIRE);
      command.setResource(one);
    }
    return command;
  }

  /**
   * A model may copy a path's name from an earlier result. A plain lease on it would not cover what
   * is in a directory, and its holder would be a stranger to the agent's own commit hook.
   */
  private static void requireNoFile(String name) {
    Optional<Path> file = RepositoryPaths.fileNamed(RepositoryPaths.here(), name);
    if (file.isPresent()) {
      throw new ToolError(
          "Nothing was acquired: %s stands for a path of this repository. Call acquire with paths, giving %s or the same path in your own worktree."
              .formatted(quote(name), file.get()));
    }
  }

  private void checkOwn(Command command, boolean picks) {
    for (Holding own : holdings.all()) {
      for (String name : Commands.resources(command)) {
        if (own.overlaps(name, command.getSubtree() != null)) {
          checkOverlap(own, name, command, picks);
        }
      }
    }
    if (holdings.all().size() >= MAX_LEASES) {
      throw new ToolError(
          "Nothing was acquired: you hold "
              + MAX_LEASES
              + " leases, the most allowed. Release those that you have finished with, or take"
              + " many names as one lease with all_of.");
    }
  }

  private static void checkOverlap(Holding own, String name, Command command, boolean picks) {
    // The model has not yet been told of this loss, and would mistake a new lease for the old one
    // continuing.
    if (own.loss() != null) {
      throw new ToolError(
          "Nothing was acquired, because you had not heard of that loss when you asked."
              + " To start afresh, call acquire again.");
    }
    boolean shared = command.getShared() != null;
    if (picks || (shared && own.shared() && !own.resources().contains(name))) {
      return;
    }
    boolean suffices =
        own.covers(name)
            && (shared || !own.shared())
            && (own.subtree() || command.getSubtree() == null);
    if (!suffices) {
      throw new ToolError(
          "Nothing was acquired: %s overlaps your own lease on %s%s. A lease cannot be widened, so release that one, and then acquire all that you need in one call."
              .formatted(
                  quote(name),
                  ToolMessages.names(own.resources()),
                  ToolMessages.extent(own.shared(), false)));
    }
    // This is an error, because subagents that share this server would otherwise each believe that
    // they had acquired the resource.
    throw new ToolError(
        "Nothing new was acquired: this session has held "
            + quote(name)
            + " for "
            + ToolMessages.time(own.age())
            + (own.resources().contains(name)
                ? ""
                : ", as part of " + ToolMessages.names(own.resources()))
            + ". If you acquired it yourself, go on with your work and release it afterwards."
            + " If another agent that shares these tools did, leave it alone."
            + (Commands.resources(command).size() > 1
                ? " For the others, call again without it."
                : ""));
  }

  private static String refusal(Command command, List<String> names, boolean picks, Outcome no) {
    if (command.getQueue() != null) {
      return "Nothing was acquired: "
          + Refusals.explain(command, no)
          + (no.getCode() == Code.HELD
              ? ". Call acquire with wait_seconds to wait, or without it to learn whether any is left."
              : ".");
    }
    if (no.getCode() == Code.FINISHED) {
      return "Nothing is left to do: "
          + (picks ? "each of the " + names.size() + " names" : quote(names.get(0)))
          + " already has the entry "
          + quote(command.getUnlessKey())
          + ". Nothing was acquired. Do not ask again.";
    }
    if (no.getCode() != Code.HELD && no.getCode() != Code.QUEUE_FULL) {
      return "Nothing was acquired: " + Refusals.explain(command, no) + ".";
    }
    String name = no.getResource() != null ? no.getResource() : names.get(0);
    return "Nothing was acquired: "
        + (picks ? "every name that you could take is in use. For example, " : "")
        + ToolMessages.inTheWay(name, no, false)
        + ". Do not work on "
        + (names.size() > 1 ? "these" : "it")
        + " now. Do something else and try again later, or call acquire with wait_seconds to wait.";
  }
}
