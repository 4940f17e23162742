package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;

/**
 * A process on a host of its own, which can be stopped and started again. One that gives up before
 * it is ready is started again, as a supervisor would. Any other exit of its own is a fault of the
 * product.
 */
final class Node {
  static final String READY = "Fencelog is ready";

  final String name;
  final Network.Host host;

  private final IntFunction<List<String>> program;
  private final Path log;
  private final Consumer<String> output;
  private final Consumer<String> problems;
  private volatile Process process;
  private volatile Thread reader;
  private volatile boolean wanted;
  private volatile boolean ready;
  private volatile int starts;

  /** The program and its arguments may depend on how often it has been started. */
  Node(
      String name,
      Network.Host host,
      Path folder,
      IntFunction<List<String>> program,
      Consumer<String> output,
      Consumer<String> problems) {
    this.name = name;
    this.host = host;
    this.log = folder.resolve(name + ".log");
    this.program = program;
    this.output = output;
    this.problems = problems;
  }

  /** A small JVM, since ten of them share the machine. */
  static List<String> java(List<String> arguments) {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    command.addAll(List.of("-Xms96m", "-Xmx384m", "-XX:+ExitOnOutOfMemoryError"));
    command.add("-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(arguments);
    return command;
  }

  synchronized void start() {
    var command = new ArrayList<>(host.enter());
    command.addAll(program.apply(++starts));
    try {
      process = new ProcessBuilder(command).redirectError(Redirect.appendTo(log.toFile())).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    wanted = true;
    ready = false;
    Process started = process;
    reader = new Thread(() -> follow(started), name);
    reader.setDaemon(true);
    reader.start();
  }

  private void follow(Process followed) {
    try (var lines = followed.inputReader(UTF_8)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.equals("ready") || line.startsWith(READY)) {
          ready = true;
        } else {
          output.accept(line);
        }
      }
    } catch (IOException | IllegalArgumentException e) {
      problems.accept("cannot follow %s: %s".formatted(name, e));
    }
    int exit = followed.onExit().join().exitValue();
    synchronized (this) {
      if (wanted) {
        if (ready) {
          problems.accept("%s exited by itself with %d: see %s".formatted(name, exit, log));
        } else {
          Site.say("%s gave up while starting, and is started again", name);
        }
        start();
      }
    }
  }

  /** Starts it and waits until it is ready, which must take no second start. */
  void startOnce() throws InterruptedException {
    int expected = starts + 1;
    start();
    Site.await(name + " to be ready", () -> ready || starts > expected);
    Site.require(starts == expected, "%s gave up while starting: see %s".formatted(name, log));
  }

  /** Returns a test of whether it has logged a text since now. */
  Predicate<String> watchLog() {
    long from = log.toFile().length();
    return text -> {
      try (var in = Files.newInputStream(log)) {
        in.skipNBytes(from);
        return new String(in.readAllBytes(), UTF_8).contains(text);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    };
  }

  boolean ready() {
    return ready;
  }

  void kill() throws InterruptedException {
    end("KILL");
  }

  void stop() throws InterruptedException {
    end("TERM");
  }

  private void end(String signal) throws InterruptedException {
    synchronized (this) {
      wanted = false;
      if (process == null) {
        return;
      }
      // Unlike Process.destroy, this leaves the last lines in the pipe to be read.
      if (signal.equals("KILL")) {
        process.toHandle().destroyForcibly();
      } else {
        process.toHandle().destroy();
      }
    }
    reader.join(Site.PATIENCE.toMillis());
    if (reader.isAlive()) {
      throw new IllegalStateException("%s did not end on %s".formatted(name, signal));
    }
    ready = false;
  }

  /** Sends STOP, and returns what sends CONT. */
  Runnable freeze() {
    long pid = process.pid();
    Network.shell("kill -STOP " + pid);
    return () -> Network.shell("kill -CONT " + pid);
  }
}
