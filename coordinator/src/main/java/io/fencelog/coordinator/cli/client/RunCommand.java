package io.fencelog.coordinator.cli.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.coordinator.cli.DurationConverter;
import io.fencelog.coordinator.cli.Exit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Run a command under a lease, and end it if the lease is lost.",
      "The command gets FENCELOG_RESOURCE and FENCELOG_TOKEN. Exits 10 if the resource is held, 11 if the lease was lost, 12 if no server answered, and otherwise as the command did."
    },
    customSynopsis = "fencelog run RESOURCE [OPTIONS] -- COMMAND...",
    footer = {
      "  fencelog run db/migrate --wait 5m -- ./migrate.sh",
      "  fencelog run reports/daily --once \"$(date -u +%%F)\" -- ./report.sh"
    })
final class RunCommand extends ClientCommand {
  private static final Duration LEAST_GRACE = Duration.ofSeconds(1);

  // As a shell has them.
  private static final int CANNOT_EXECUTE = 126;
  private static final int NO_SUCH_COMMAND = 127;

  @Parameters(index = "0", paramLabel = "RESOURCE", description = "The name to lease.")
  String resource = "";

  @Parameters(
      index = "1..*",
      paramLabel = "COMMAND",
      description = "The program and its arguments, after --.")
  List<String> command = new ArrayList<>();

  @Mixin AcquireOptions options = new AcquireOptions();

  @Option(
      names = "--once",
      converter = Once.Converter.class,
      paramLabel = "ID",
      description = "Skip the command if it has already succeeded under this id.")
  @Nullable Once once;

  @Option(
      names = "--kill-after",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description =
          "The time between TERM and KILL. Default: 10s. After a loss it is at most half the grace.")
  Duration killAfter = Duration.ofSeconds(10);

  @Spec @Nullable CommandSpec spec;

  /** What to exit with if a signal has begun the JVM's shutdown. Empty leaves the signal's code. */
  private final CompletableFuture<Optional<Integer>> ended = new CompletableFuture<>();

  @Override
  int run(Api api) throws InterruptedException {
    if (!checkArguments()) {
      return command.get(0).contains("/") && Files.exists(Path.of(command.get(0)))
          ? CANNOT_EXECUTE
          : NO_SUCH_COMMAND;
    }
    if (once != null && once.isDone(api, resource)) {
      return Exit.DONE;
    }
    // The lease keeper and Avro would start logback, only to say nothing.
    System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
    System.setProperty("slf4j.internal.verbosity", "WARN");
    var job = new Job(killAfter);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> onSignal(job)));
    Optional<Integer> exit = Optional.empty();
    var transport = new HttpTransport(api);
    try (var keepers = new Keepers(transport)) {
      KeptLease lease = acquire(api, keepers, job);
      if (lease != null) {
        exit = Optional.of(hold(api, transport, lease, job));
      }
    } catch (Failure failure) {
      report(failure);
      exit = Optional.of(failure.exit());
    } finally {
      ended.complete(exit);
    }
    if (exit.isEmpty()) {
      // The JVM is on its way out with the signal's code, which returning could replace.
      Thread.currentThread().join();
    }
    return exit.orElseThrow();
  }

  /** Standard output is the command's. */
  @Override
  void report(Failure failure) {
    if (json) {
      System.err.println(failure.problem());
    } else {
      Output.note(failure.getMessage());
    }
  }

  private void onSignal(Job job) {
    job.cancel();
    ended.join().ifPresent(Runtime.getRuntime()::halt);
  }

  /** Returns false if there is no such program, which is better known before a long wait. */
  private boolean checkArguments() {
    List<String> typed = requireNonNull(spec).commandLine().getParseResult().originalArgs();
    // Without the dashes, the command's options could be taken for ours.
    int dashes = typed.indexOf("--");
    if (command.isEmpty() || dashes < 0 || typed.size() - dashes <= command.size()) {
      throw Failure.usage(
          "put -- before the command: fencelog run RESOURCE [OPTIONS] -- COMMAND...");
    }
    if (options.terms.grace != null) {
      requireGrace(options.terms.grace);
    }
    if (ProcessFamily.find(command.get(0)).isEmpty()) {
      Output.note("cannot run '" + command.get(0) + "': no such executable file");
      return false;
    }
    return true;
  }

  private static void requireGrace(Duration grace) {
    if (grace.compareTo(LEAST_GRACE) < 0) {
      throw Failure.usage("run needs a --grace of at least 1s, in which to end the command");
    }
  }

  /** Returns null if a signal came first. */
  private @Nullable KeptLease acquire(Api api, Keepers keepers, Job job)
      throws InterruptedException {
    long start = System.nanoTime();
    for (Duration wait = options.wait; ; wait = options.waitLeft(start)) {
      // The ticket is never the request id: two runs with one id must not share a lease.
      var acquire = Commands.byTicket(CommandKind.ACQUIRE, resource, Api.newId());
      Json terms = options.terms.addTo(new Json());
      acquire.setHolder(options.holder());
      acquire.setTtlMs(terms.number("ttlMs"));
      acquire.setGraceMs(terms.number("graceMs"));
      acquire.setMaxHoldMs(terms.number("maxHoldMs"));
      acquire.setWaitMs(wait.toMillis());
      KeptLease lease = keepers.keep(acquire, new Call("", false, requestId, api.timeout()), job);
      if (!job.waitFor(lease.decision())) {
        release(lease);
        return null;
      }
      Answer answer = decision(lease);
      if (!answer.refused()) {
        return lease;
      }
      Outcome refusal = answer.outcome();
      String code = String.valueOf(refusal.getCode());
      if (!answer.repeat() || requestId != null || !options.lostItsTicket(code, start)) {
        throw Failure.refused(
            new Json()
                .with("code", code)
                .with("detail", Refusals.explain(acquire, refusal))
                .with("holder", refusal.getHolder())
                .with("remainingMs", refusal.getRemainingMs()));
      }
    }
  }

  private static Answer decision(KeptLease lease) {
    try {
      return lease.decision().join();
    } catch (CompletionException e) {
      for (Throwable cause = e; cause != null; cause = cause.getCause()) {
        if (cause instanceof Failure failure) {
          throw failure;
        }
      }
      throw new Failure(
          Exit.UNAVAILABLE, String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()));
    }
  }

  private int hold(Api api, HttpTransport transport, KeptLease lease, Job job)
      throws InterruptedException {
    Outcome grant = decision(lease).outcome();
    Duration grace = Duration.ofMillis(grant.getGraceMs());
    int exit = Exit.DONE;
    try {
      requireGrace(grace);
      // Another host may have finished between the first look and the grant.
      if (once == null || !once.isDone(api, resource)) {
        transport.listenForEnd(resource, grant.getToken());
        exit = job.run(process(api, grant.getToken()), lease, grace);
        if (lease.state() == LeaseState.LOST) {
          throw lost(requireNonNull(lease.loss()));
        }
        // A command that was told to stop may exit 0 with its work unfinished.
        if (exit == Exit.DONE && once != null && !job.isCancelled()) {
          once.recordSuccess(api, resource, grant.getToken(), options.holder());
        }
      }
    } catch (IOException e) {
      throw new Failure(CANNOT_EXECUTE, "cannot run '" + command.get(0) + "': " + e.getMessage());
    } finally {
      if (!job.hasSurvivors()) {
        release(lease);
      }
    }
    return exit;
  }

  private ProcessBuilder process(Api api, long token) {
    var builder = new ProcessBuilder(command).inheritIO();
    Map<String, String> environment = builder.environment();
    environment.put("FENCELOG_URL", api.server().url());
    environment.put("FENCELOG_RESOURCE", resource);
    environment.put("FENCELOG_TOKEN", String.valueOf(token));
    // The launcher changes a C locale for Java's sake, and says here what it was.
    for (String name : List.of("LC_ALL", "LC_CTYPE")) {
      String original = System.getProperty("fencelog.original." + name);
      if (original != null) {
        environment.compute(name, (key, changed) -> original.isEmpty() ? null : original);
      }
    }
    return builder;
  }

  private static void release(KeptLease lease) throws InterruptedException {
    try {
      // A lost lease is about to run out anyway, and its server is probably out of reach.
      lease.release().get(lease.loss() == null ? Long.MAX_VALUE : 2_000, MILLISECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw lost(loss);
      }
      Output.note("the release was not confirmed, so the lease is left to run out");
    } catch (TimeoutException ignored) {
      // The loss is what gets reported.
    }
  }

  private static Failure lost(LeaseLostException loss) {
    return new Failure(Exit.LOST, String.valueOf(loss.getMessage()));
  }
}
