package io.fencelog.cli.run;

import static java.util.Objects.requireNonNull;

import io.fencelog.cli.AvroPreloader;
import io.fencelog.cli.ClientCommand;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.leases.KeeperCalls;
import io.fencelog.cli.leases.TermsOptions;
import io.fencelog.cli.output.Output;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.lease.Keepers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Run a command for each task of a queue.",
      "The task's value is on the command's standard input. If it exits 0, its standard output is stored as the entry `result`, and the task is finished. Otherwise the task goes back. The command gets FENCELOG_TASK, FENCELOG_ATTEMPT and what `run` gives. On INT or TERM, it takes no more tasks and lets the running ones end."
    },
    customSynopsis = "fencelog work QUEUE [OPTIONS] -- COMMAND...",
    footer = {
      "  fencelog work research --parallel 8 -- ./solve",
      "  fencelog work pages --wait 10s --max-hold 5m -- sh -c 'curl -fsS \"$(cat)\"'"
    })
public final class WorkCommand extends ClientCommand {
  /** Each task that runs has a watchdog, which is a process of its own. */
  private static final int MAX_PARALLEL = 256;

  @Parameters(
      paramLabel = "QUEUE -- COMMAND...",
      hideParamSyntax = true,
      description = "The queue, and after -- the program and its arguments.")
  List<String> words = new ArrayList<>();

  @Option(
      names = "--parallel",
      paramLabel = "N",
      description = "How many tasks to run at once. Default: 1.")
  int parallel = 1;

  @Option(
      names = "--wait",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "Exit once no task has been running or ready for this long. Default: never.")
  @Nullable Duration wait;

  @Option(
      names = "--cool-down",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "How long a task rests after its first failed attempt. It doubles with each, up to 5m. Default: 1s.")
  @Nullable Duration coolDown;

  @Mixin TermsOptions terms = new TermsOptions();

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description = "A label that others see. Default: FENCELOG_HOLDER, or user@host:pid.")
  @Nullable String holder;

  @Mixin Program program = new Program();

  @Spec @Nullable CommandSpec spec;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    String queue = readArguments();
    if (!program.exists()) {
      return program.reportMissing();
    }
    AvroPreloader.await();
    var transport = new HttpTransport(remote.api(), true);
    var ended = new CompletableFuture<Integer>();
    int exit = Exit.FAILED;
    try (var keepers = new Keepers(transport);
        var workers = new ProgramWorkers(this, queue, remote, keepers)) {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> onSignal(workers, ended)));
      workers.work();
      Output.note(workers.summary());
      exit = Exit.DONE;
    } catch (Failure failure) {
      report(failure);
      exit = failure.exit();
    } finally {
      // A waiter that was not withdrawn would be offered a task, and hold it up for some seconds.
      KeeperCalls.awaitWithdrawal(remote, transport);
      ended.complete(exit);
    }
    return exit;
  }

  private static void onSignal(ProgramWorkers workers, CompletableFuture<Integer> ended) {
    workers.stop();
    if (!ended.isDone() && workers.running() > 0) {
      Output.note(
          "taking no more tasks, and waiting for %s to end; to end them now, kill -KILL %s"
              .formatted(workers.running(), ProcessHandle.current().pid()));
    }
    Runtime.getRuntime().halt(ended.join());
  }

  private String readArguments() {
    List<String> queues =
        program.takeFrom(words, requireNonNull(spec).commandLine().getParseResult(), "work QUEUE");
    if (queues.size() != 1) {
      throw Failure.usage("name one QUEUE before the --");
    }
    if (parallel < 1 || parallel > MAX_PARALLEL) {
      throw Failure.usage("--parallel must be from 1 to " + MAX_PARALLEL);
    }
    Grant.requireGrace(terms.grace);
    return queues.get(0);
  }
}
