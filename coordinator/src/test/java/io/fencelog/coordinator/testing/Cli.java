package io.fencelog.coordinator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The real command line, or any other program, as a process whose output is kept. */
public final class Cli implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** How a process ended. */
  public record Result(int exit, String out, String err) {}

  private final Process process;
  private final Path out;
  private final Path err;

  private Cli(ProcessBuilder builder) {
    // Container images often set this, and each Python process would compile all that it imports.
    builder.environment().remove("PYTHONDONTWRITEBYTECODE");
    try {
      out = Files.createTempFile("fencelog", ".out");
      err = Files.createTempFile("fencelog", ".err");
      process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The command that runs {@code fencelog} from the classes under test. */
  public static List<String> command(String... arguments) {
    return java("io.fencelog.coordinator.cli.Main", arguments);
  }

  /** Starts a test's own main class. */
  public static Cli start(Class<?> main, String... arguments) {
    return start(new ProcessBuilder(java(main.getName(), arguments)));
  }

  private static List<String> java(String main, String... arguments) {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"));
    // These spare a short-lived JVM the collections that grow its heap.
    command.addAll(List.of("-Xmn128m", "-XX:MetaspaceSize=256m"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.add(main);
    command.addAll(List.of(arguments));
    return command;
  }

  /** Runs {@code fencelog} to its end, with no input. */
  public static Result run(String... arguments) {
    try (Cli cli = start(arguments)) {
      return cli.awaitExit();
    }
  }

  public static Cli start(String... arguments) {
    return start(Map.of(), arguments);
  }

  public static Cli start(Map<String, String> environment, String... arguments) {
    var builder = new ProcessBuilder(command(arguments));
    builder.environment().keySet().removeIf(name -> name.startsWith("FENCELOG_"));
    builder.environment().putAll(environment);
    return start(builder);
  }

  public static Cli start(ProcessBuilder builder) {
    return new Cli(builder);
  }

  /** Waits for standard output to contain a match, and fails if the process ends without one. */
  public MatchResult awaitOutput(String regex) {
    Pattern pattern = Pattern.compile(regex);
    await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(20))
        .untilAsserted(
            () ->
                assertThat(!process.isAlive() || pattern.matcher(out()).find())
                    .as("%s in:%n%s%n%s", regex, out(), err())
                    .isTrue());
    var matcher = pattern.matcher(out());
    assertThat(matcher.find()).as("%s in:%n%s%n%s", regex, out(), err()).isTrue();
    return matcher.toMatchResult();
  }

  /** Closes the process's input and waits for its end. */
  public Result awaitExit() {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    await().atMost(PATIENCE).pollInterval(Duration.ofMillis(20)).until(() -> !process.isAlive());
    return new Result(process.exitValue(), out(), err());
  }

  /** Sends TERM and waits for the end. */
  public Result terminate() {
    process.toHandle().destroy();
    return awaitExit();
  }

  /** Sends KILL and waits for the end. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  public Process process() {
    return process;
  }

  public String out() {
    return read(out);
  }

  public String err() {
    return read(err);
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Kills what is left of the process and of those that it started. */
  @Override
  public void close() {
    List<ProcessHandle> descendants = process.descendants().toList();
    kill();
    descendants.forEach(ProcessHandle::destroyForcibly);
    try {
      Files.deleteIfExists(out);
      Files.deleteIfExists(err);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
