package io.fencelog.cli.run;

import io.fencelog.cli.Failure;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.DurationConverter;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.process.CallerContext;
import io.fencelog.cli.process.ProcessFamily;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;

/** The command that {@code run} or {@code work} starts under a lease. */
final class Program {
  /** Stands for a time without limit. */
  static final Duration FOR_EVER = Duration.ofDays(3_650);

  // This exit code and the next are the ones that a shell uses.
  private static final int CANNOT_EXECUTE = 126;
  private static final int NO_SUCH_COMMAND = 127;

  @Option(
      names = "--kill-after",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "The time between TERM and KILL. Default: 10s. After a loss it is at most half the grace.")
  Duration killAfter = Duration.ofSeconds(10);

  private List<String> command = List.of();

  /**
   * Takes the words after "--" as the command, and returns those before it.
   *
   * @param synopsis the verb and its own words, for an error
   */
  List<String> takeFrom(List<String> words, ParseResult parsed, String synopsis) {
    List<String> typed = parsed.originalArgs();
    // The "--" is required, because the command's options could otherwise be taken for ours.
    int dashes = typed.indexOf("--");
    int names = dashes < 0 ? words.size() : words.size() - (typed.size() - dashes - 1);
    if (names == 0 && !words.isEmpty() && words.get(0).startsWith("-")) {
      // A name that starts with a dash can only be given after the "--".
      names = 1;
    }
    if (names < 0 || names >= words.size()) {
      throw Failure.usage(
          "put -- before the command: fencelog " + synopsis + " [OPTIONS] -- COMMAND...");
    }
    command = words.subList(names, words.size());
    return words.subList(0, names);
  }

  /** Whether the program exists. A verb checks that first, rather than after a long wait. */
  boolean exists() {
    return ProcessFamily.find(command.get(0)).isPresent();
  }

  /** Says that the program does not exist, and returns the exit code for that. */
  int reportMissing() {
    String name = command.get(0);
    Output.note("cannot run '" + name + "': no such executable file");
    return name.contains("/") && Files.exists(Path.of(name)) ? CANNOT_EXECUTE : NO_SUCH_COMMAND;
  }

  /** The command with its environment. It inherits the standard streams, but a task's input. */
  ProcessBuilder process(Remote remote, Grant grant, boolean isSet) {
    var builder = new ProcessBuilder(command).inheritIO();
    Map<String, String> environment = builder.environment();
    environment.remove(CallerContext.ENVIRONMENT);
    environment.put("FENCELOG_URL", remote.urls());
    environment.put("FENCELOG_RESOURCE", grant.resource());
    environment.put("FENCELOG_TOKEN", String.valueOf(grant.token()));
    // Drop any set inherited from an enclosing run, because this token does not cover it.
    environment.remove("FENCELOG_RESOURCES");
    if (isSet) {
      environment.put("FENCELOG_RESOURCES", String.join("\n", grant.lease().resources()));
    }
    environment.compute("FENCELOG_SUBTREE", (name, outer) -> grant.isSubtree() ? "1" : null);
    if (grant.isTask()) {
      environment.put("FENCELOG_TASK", grant.taskId());
      environment.put("FENCELOG_ATTEMPT", String.valueOf(grant.attempt()));
      builder.redirectInput(ProcessBuilder.Redirect.PIPE);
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

  /** As {@link Job#run}, but throws a {@link Failure} if it cannot start or the lease is lost. */
  int run(ProcessBuilder process, Job job, Grant grant, Consumer<Process> started)
      throws InterruptedException {
    try {
      int exit = job.run(process, grant, started);
      grant.requireNotLost();
      return exit;
    } catch (IOException e) {
      grant.lease().withdraw();
      throw new Failure(CANNOT_EXECUTE, "cannot run '" + command.get(0) + "': " + e.getMessage());
    }
  }
}
