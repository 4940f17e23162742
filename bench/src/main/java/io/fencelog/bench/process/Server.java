package io.fencelog.bench.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.bench.load.Failure;
import io.fencelog.bench.load.Waits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A process that the run started, with its children and its output. */
public final class Server {
  private static final int LAST_WORDS_CHARS = 2_000;

  private final String name;
  private final Process process;
  private final Path log;
  private final List<Server> companions;

  Server(String name, Process process, Path log) {
    this(name, process, log, List.of());
  }

  private Server(String name, Process process, Path log, List<Server> companions) {
    this.companions = companions;
    this.name = name;
    this.process = process;
    this.log = log;
  }

  /** The first of a cluster's processes, with the others counted in its use of CPU. */
  public static Server group(List<Server> members) {
    Server first = members.get(0);
    return new Server(first.name, first.process, first.log, members.subList(1, members.size()));
  }

  boolean includes(Server other) {
    return pid() == other.pid() || companions.contains(other);
  }

  public long pid() {
    return process.pid();
  }

  /** Waits until the output has a match for a pattern. */
  public Matcher awaitOutput(String pattern) {
    Matcher match = Pattern.compile(pattern).matcher("");
    Waits.until(
        name + " to start",
        () -> {
          requireAlive();
          return match.reset(output()).find();
        });
    return match;
  }

  public void awaitPort(int port) {
    Waits.until(
        name + " to listen",
        () -> {
          requireAlive();
          try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
          } catch (IOException notYet) {
            return false;
          }
        });
  }

  String awaitSuccess() {
    try {
      if (process.waitFor() != 0) {
        throw ended();
      }
      return output();
    } catch (InterruptedException e) {
      throw Waits.interrupted(e);
    }
  }

  void requireAlive() {
    if (!process.isAlive()) {
      throw ended();
    }
  }

  private Failure ended() {
    String output = output();
    return new Failure(
        "%s ended with exit code %s:%n%s"
            .formatted(
                name,
                process.exitValue(),
                output.substring(Math.max(0, output.length() - LAST_WORDS_CHARS))));
  }

  private String output() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<ProcessHandle> family() {
    return Stream.concat(Stream.of(process.toHandle()), process.descendants()).toList();
  }

  public double cpuSeconds() {
    return family().stream().mapToDouble(each -> Usage.cpuSeconds(each.pid())).sum()
        + companions.stream().mapToDouble(Server::cpuSeconds).sum();
  }

  /** The CPU time of Java's just-in-time compilers. */
  public double compilerSeconds() {
    return Usage.compilerSeconds(pid())
        + companions.stream().mapToDouble(Server::compilerSeconds).sum();
  }

  /** Its data is thrown away, so it gets only a moment in which to free what else it holds. */
  void stop() {
    List<ProcessHandle> family = family();
    process.destroy();
    process.onExit().completeOnTimeout(process, 5, TimeUnit.SECONDS).join();
    family.forEach(ProcessHandle::destroyForcibly);
    process.onExit().join();
  }
}
