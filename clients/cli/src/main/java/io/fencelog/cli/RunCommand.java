package io.fencelog.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Run a command under a lease, and end it if the lease is lost.",
      "The command gets FENCELOG_RESOURCE and FENCELOG_TOKEN. Exits 10 if the resource is held, 11 if the lease was lost, 12 if no server answered, 14 if nothing was handed over, 15 if all is finished, and otherwise as the command did."
    },
    customSynopsis = "fencelog run RESOURCE... [OPTIONS] -- COMMAND...",
    footer = {
      "  fencelog run db/migrate --wait 5m -- ./migrate.sh",
      "  fencelog run reports/daily --once \"$(date -u +%%F)\" -- ./report.sh",
      "  fencelog run --any-of gpu/0 gpu/1 --wait 1h -- ./train.sh",
      "  fencelog run scheduler --lead -- ./scheduler"
    })
final class RunCommand extends ClientCommand {
  private static final Duration LEAST_GRACE = Duration.ofSeconds(1);
  private static final Duration FOR_EVER = Duration.ofDays(3_650);
  private static final List<Integer> SETBACKS = List.of(Exit.LOST, Exit.HELD, Exit.UNAVAILABLE);

  // This exit code and the next are the ones that a shell uses.
  private static final int CANNOT_EXECUTE = 126;
  private static final int NO_SUCH_COMMAND = 127;

  @Parameters(
      paramLabel = "RESOURCE... -- COMMAND...",
      hideParamSyntax = true,
      description = "What to lease, and after -- the program and its arguments.")
  List<String> words = new ArrayList<>();

  @Mixin AcquireOptions options = new AcquireOptions();

  @Option(
      names = "--lead",
      description =
          "Wait without limit. After a loss, end the command, wait again and start it anew.")
  boolean lead;

  @Option(
      names = "--once",
      converter = Once.Converter.class,
      paramLabel = "ID",
      description = "Skip the command if it has already succeeded under this id.")
  @Nullable Once once;

  @Option(
      names = "--kill-after",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "The time between TERM and KILL. Default: 10s. After a loss it is at most half the grace.")
  Duration killAfter = Duration.ofSeconds(10);

  @Spec @Nullable CommandSpec spec;

  /** What to exit with if a signal has begun the JVM's shutdown. Empty leaves the signal's code. */
  private final CompletableFuture<Optional<Integer>> ended = new CompletableFuture<>();

  private List<String> command = List.of();

  @Override
  int run(Remote remote) throws InterruptedException {
    AcquireTarget wanted = readArguments();
    // Check that the program exists now, rather than after a long wait for the lease.
    if (ProcessFamily.find(command.get(0)).isEmpty()) {
      Output.note("cannot run '" + command.get(0) + "': no such executable file");
      return command.get(0).contains("/") && Files.exists(Path.of(command.get(0)))
          ? CANNOT_EXECUTE
          : NO_SUCH_COMMAND;
    }
    if (once != null && once.isDone(remote, wanted.names().get(0))) {
      return Exit.DONE;
    }
    Preload.await();
    var job = new Job(killAfter);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> onSignal(job)));
    Optional<Integer> exit = Optional.empty();
    try {
      exit = serve(remote, wanted, job);
    } catch (Failure failure) {
      report(failure);
      exit = Optional.of(failure.exit());
    } finally {
      ended.complete(exit);
    }
    if (exit.isEmpty()) {
      // A signal has begun the JVM's shutdown. Block here, because returning could replace the
      // signal's exit code.
      Thread.currentThread().join();
    }
    return exit.orElseThrow();
  }

  /** Reports only on standard error, because standard output belongs to the command. */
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

  private AcquireTarget readArguments() {
    ParseResult parsed = requireNonNull(spec).commandLine().getParseResult();
    List<String> typed = parsed.originalArgs();
    // The "--" is required, because the command's options could otherwise be taken for ours.
    int dashes = typed.indexOf("--");
    int names = dashes < 0 ? words.size() : words.size() - (typed.size() - dashes - 1);
    if (names == 0 && !words.isEmpty() && words.get(0).startsWith("-")) {
      // A resource whose name starts with a dash can only be given after the "--".
      names = 1;
    }
    if (names < 0 || names >= words.size()) {
      throw Failure.usage(
          "put -- before the command: fencelog run RESOURCE [OPTIONS] -- COMMAND...");
    }
    command = words.subList(names, words.size());
    AcquireTarget wanted = options.wanted(words.subList(0, names));
    if (options.terms.grace != null) {
      requireGrace(options.terms.grace);
    }
    if (once != null && wanted.kind() != AcquireTarget.Kind.ONE) {
      throw Failure.usage("--once needs one plain RESOURCE, under which to record the success");
    }
    if (lead) {
      if (parsed.hasMatchedOption("--wait") || requestId != null) {
        throw Failure.usage(
            "--lead asks again without limit, so it takes no --wait or --request-id");
      }
      options.wait = FOR_EVER;
    }
    return wanted;
  }

  private static void requireGrace(Duration grace) {
    if (grace.compareTo(LEAST_GRACE) < 0) {
      throw Failure.usage("run needs a --grace of at least 1s, in which to end the command");
    }
  }

  /** Returns the exit code, or nothing if a signal came while there was no lease. */
  private Optional<Integer> serve(Remote remote, AcquireTarget wanted, Job job)
      throws InterruptedException {
    var transport = new HttpTransport(remote.api(), true);
    try (var keepers = new Keepers(transport)) {
      do {
        // The ticket is never the request id: two runs with one id must not share a lease.
        var acquire = Attempts.command(wanted, options, UUID.randomUUID().toString());
        KeptLease lease = keepers.keep(acquire, remote.call(requestId), job);
        try {
          if (!job.waitFor(lease.decision())) {
            release(lease);
            return Optional.empty();
          }
          Outcome grant = Attempts.awaitGrant(acquire, lease);
          Duration grace = Duration.ofMillis(requireNonNullElse(grant.getGraceMs(), 0L));
          return Optional.of(hold(remote, lease, grant.getToken(), grace, job));
        } catch (Failure failure) {
          // A server that was never reached is likelier a wrong address than an outage.
          boolean passing = SETBACKS.contains(failure.exit()) && remote.api().reached();
          if (!lead || !passing || job.isCancelled() || job.hasSurvivors()) {
            if (lease.state() == null) {
              Attempts.awaitWithdrawal(remote, transport);
            }
            throw failure;
          }
          report(failure.adding("; standing again"));
        }
      } while (job.waitFor(new CompletableFuture<>().completeOnTimeout(true, 1, SECONDS)));
    }
    return Optional.empty();
  }

  private int hold(Remote remote, KeptLease lease, long token, Duration grace, Job job)
      throws InterruptedException {
    String resource = lease.resources().get(0);
    int exit = Exit.DONE;
    try {
      requireGrace(grace);
      // Check again under the lease: another host may have finished the job since the first check.
      if (once == null || !once.isDone(remote, resource)) {
        exit = job.run(process(remote, lease.resources(), token), lease, grace);
        if (lease.state() == LeaseState.LOST) {
          throw Failure.of(requireNonNull(lease.loss()));
        }
        // A command that was told to stop may exit 0 with its work unfinished.
        if (exit == Exit.DONE && once != null && !job.isCancelled()) {
          once.recordSuccess(remote, resource, token, options.holder());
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

  private static void release(KeptLease lease) throws InterruptedException {
    try {
      // Wait only briefly to release a lost lease: it is about to expire anyway, and its server is
      // probably unreachable.
      lease.release().get(lease.loss() == null ? Long.MAX_VALUE : 2, SECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw Failure.of(loss);
      }
      Output.note("the release was not confirmed, so the lease is left to run out");
    } catch (TimeoutException ignored) {
      // Only a lost lease's release times out here, and the caller reports the loss.
    }
  }

  private ProcessBuilder process(Remote remote, List<String> resources, long token) {
    var builder = new ProcessBuilder(command).inheritIO();
    Map<String, String> environment = builder.environment();
    environment.put("FENCELOG_URL", remote.urls());
    environment.put("FENCELOG_RESOURCE", resources.get(0));
    environment.put("FENCELOG_TOKEN", String.valueOf(token));
    // Drop any set inherited from an enclosing run, because this token does not cover it.
    environment.remove("FENCELOG_RESOURCES");
    if (options.all) {
      environment.put("FENCELOG_RESOURCES", String.join("\n", resources));
    }
    // The launcher replaces a C locale for the JVM, and passes the original in these properties.
    // The command gets the original back.
    for (String name : List.of("LC_ALL", "LC_CTYPE")) {
      String original = System.getProperty("fencelog.original." + name);
      if (original != null) {
        environment.compute(name, (key, changed) -> original.isEmpty() ? null : original);
      }
    }
    return builder;
  }
}
