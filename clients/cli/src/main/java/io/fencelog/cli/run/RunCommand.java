package io.fencelog.cli.run;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.cli.AvroPreloader;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.leases.AcquireOptions;
import io.fencelog.cli.leases.AcquireTarget;
import io.fencelog.cli.leases.KeeperCalls;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.process.InterruptHandler;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.client.internal.lease.LeaseClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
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
      "The command gets FENCELOG_RESOURCE and FENCELOG_TOKEN. Exits 10 if the resource is held, 11 if the lease was lost, 12 if no server answered, 14 if nothing was handed over, 15 if all is finished, and otherwise as the command did.",
      "With --queue it runs one task: the value is on standard input, exit 0 finishes the task, and any other puts it back."
    },
    customSynopsis = "fencelog run RESOURCE... [OPTIONS] -- COMMAND...",
    footer = {
      "  fencelog run db/migrate --wait 5m -- ./migrate.sh",
      "  fencelog run reports/daily --once \"$(date -u +%%F)\" -- ./report.sh",
      "  fencelog run --any-of gpu/0 gpu/1 --wait 1h -- ./train.sh",
      "  fencelog run --path src/ --wait 5m -- ./refactor.sh",
      "  fencelog run cache/refresh --cool-down 1m -- ./refresh.sh",
      "  fencelog run scheduler --lead -- ./scheduler"
    })
public final class RunCommand extends IdempotentCommand {
  private static final List<Integer> SETBACKS = List.of(Exit.LOST, Exit.HELD, Exit.UNAVAILABLE);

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
      converter = RunOnce.Converter.class,
      paramLabel = "ID",
      description = "Skip the command if it has already succeeded under this id.")
  @Nullable RunOnce once;

  @Option(
      names = "--cool-down",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "Keep the resource from everyone for this long after the command has ended. With --queue, as for `work`.")
  @Nullable Duration coolDown;

  @Mixin Program program = new Program();

  @Spec @Nullable CommandSpec spec;

  /** What to exit with if a signal has begun the JVM's shutdown. Empty leaves the signal's code. */
  private final CompletableFuture<Optional<Integer>> ended = new CompletableFuture<>();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    AcquireTarget target = readArguments();
    if (!program.exists()) {
      return program.reportMissing();
    }
    if (once != null && once.isDone(remote, target.names().get(0))) {
      return Exit.DONE;
    }
    AvroPreloader.await();
    var job = new Job(program.killAfter, LeaseClock.SYSTEM);
    var interrupts = new InterruptHandler(job::interrupt);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> onSignal(job)));
    Optional<Integer> exit = Optional.empty();
    try (job) {
      exit = serve(remote, target, job);
    } catch (Failure failure) {
      report(failure);
      exit = Optional.of(failure.exit());
    } finally {
      ended.complete(exit);
    }
    if (exit.orElse(InterruptHandler.EXIT_CODE) == InterruptHandler.EXIT_CODE
        && interrupts.dieIfReceived()) {
      return InterruptHandler.EXIT_CODE;
    } else if (exit.isEmpty()) {
      // A signal has begun the JVM's shutdown. Block here, because returning could replace the
      // signal's exit code.
      Thread.currentThread().join();
    }
    return exit.orElseThrow();
  }

  /** Reports only on standard error, because standard output belongs to the command. */
  @Override
  protected void report(Failure failure) {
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
    AcquireTarget target = options.target(program.takeFrom(words, parsed, "run RESOURCE"));
    Grant.requireGrace(options.terms.grace);
    if (once != null && target.kind() != AcquireTarget.Kind.ONE) {
      throw Failure.usage("--once needs one plain RESOURCE, under which to record the success");
    }
    if (target.isShared() && (once != null || coolDown != null)) {
      throw Failure.usage(
          "--once and --cool-down need an exclusive lease, so they take no --shared");
    }
    if (lead) {
      if (parsed.hasMatchedOption("--wait") || requestId != null) {
        throw Failure.usage(
            "--lead asks again without limit, so it takes no --wait or --request-id");
      }
      if (options.queue != null) {
        throw Failure.usage("--lead does not go with --queue; for task after task, use `work`");
      }
      options.wait = Program.FOR_EVER;
    }
    return target;
  }

  /** Returns the exit code, or nothing if a signal came while there was no lease. */
  private Optional<Integer> serve(Remote remote, AcquireTarget target, Job job)
      throws InterruptedException {
    var transport = new HttpTransport(remote.api(), true);
    try (var keepers = new Keepers(transport)) {
      do {
        // The ticket is never the request id: two runs with one id must not share a lease.
        var acquire = KeeperCalls.command(target, options, UUID.randomUUID().toString());
        KeptLease lease = keepers.keep(acquire, remote.call(requestId), job);
        try {
          if (!job.waitFor(lease.decision())) {
            lease.withdraw();
            Grant.release(lease);
            return Optional.empty();
          }
          var grant = Grant.await(acquire, lease);
          return Optional.of(
              grant.isTask() ? attempt(remote, grant, job) : hold(remote, target, grant, job));
        } catch (Failure failure) {
          // A server that was never reached is likelier a wrong address than an outage.
          boolean passing = SETBACKS.contains(failure.exit()) && remote.api().reached();
          if (!lead || !passing || job.isCancelled() || job.hasSurvivors()) {
            if (lease.state() == null) {
              KeeperCalls.awaitWithdrawal(remote, transport);
            }
            throw failure;
          }
          report(failure.adding("; standing again"));
        }
      } while (job.waitFor(new CompletableFuture<>().completeOnTimeout(true, 1, SECONDS)));
    }
    return Optional.empty();
  }

  private int hold(Remote remote, AcquireTarget target, Grant grant, Job job)
      throws InterruptedException {
    int exit = Exit.DONE;
    try {
      // Check again under the lease: another host may have finished the job since the first check.
      if (once == null || !once.isDone(remote, grant.resource())) {
        boolean isSet = target.kind() == AcquireTarget.Kind.ALL;
        exit = program.run(program.process(remote, grant, isSet), job, grant, child -> {});
        // A command that was told to stop may exit 0 with its work unfinished.
        if (exit == Exit.DONE && once != null && !job.isCancelled()) {
          once.recordSuccess(remote, grant.resource(), grant.token(), options.holder(target));
        }
        if (coolDown != null && !job.hasSurvivors()) {
          grant.release(coolDown, null);
        }
      }
    } finally {
      if (!job.hasSurvivors()) {
        Grant.release(grant.lease());
      }
    }
    return exit;
  }

  private int attempt(Remote remote, Grant task, Job job) throws InterruptedException {
    try {
      ProcessBuilder process = program.process(remote, task, false);
      int exit = program.run(process, job, task, child -> TaskPipes.feed(child, task.value()));
      if (job.hasSurvivors()) {
        return exit;
      }
      if (exit == Exit.DONE && !job.isCancelled()) {
        task.finish(null);
      } else {
        task.putBack(coolDown, job.isCancelled() ? "stopped by a signal" : "exit " + exit);
      }
      return exit;
    } finally {
      if (!job.hasSurvivors()) {
        Grant.release(task.lease());
      }
    }
  }
}
