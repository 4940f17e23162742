package io.fencelog.bench.process;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Failure;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Stream;

/** A run's temporary folder and its processes. However the run ends, neither is left behind. */
public final class Site implements AutoCloseable {
  public static final String LOOPBACK = "127.0.0.1";

  private final Path folder;
  private final Deque<Server> servers = new ConcurrentLinkedDeque<>();

  public Site() {
    try {
      Path temporary = Path.of(System.getProperty("java.io.tmpdir"));
      require(
          !Set.of("tmpfs", "ramfs").contains(Files.getFileStore(temporary).type()),
          "an fsync costs nothing in memory, so set TMPDIR to a folder on a disk, in place of",
          temporary);
      folder = Files.createTempDirectory(temporary, "fencelog-bench");
      // PostgreSQL will not run as root, and its own user must be able to reach its data.
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx--x--x"));
    } catch (IOException e) {
      throw new Failure("cannot make a temporary folder: " + e, e);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  /** A program of the Java that runs the harness. */
  public static String javaTool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  public static int freePort() {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** All different, which those of separate calls need not be until they are in use. */
  public static List<Integer> freePorts(int count) {
    return Stream.generate(Site::freePort).distinct().limit(count).toList();
  }

  /** Writes a file in one of the run's folders. */
  public Path write(String folderName, String fileName, List<String> lines) {
    try {
      return Files.write(folder(folderName).resolve(fileName), lines);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Path folder(String name) {
    try {
      return Files.createDirectories(folder.resolve(name));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Server start(String name, Map<String, String> environment, List<String> command) {
    try {
      Path log = Files.createTempFile(folder, name, ".log");
      var builder = new ProcessBuilder(command).directory(folder.toFile());
      builder.environment().putAll(environment);
      builder.redirectErrorStream(true).redirectOutput(log.toFile());
      var server = new Server(name, builder.start(), log);
      servers.push(server);
      return server;
    } catch (IOException e) {
      throw new Failure("cannot start " + name + ": " + e.getMessage(), e);
    }
  }

  /** Runs a program to its end, which must be a success, and gives its output. */
  public String run(String name, List<String> command) {
    Server program = start(name, Map.of(), command);
    String output = program.awaitSuccess();
    servers.remove(program);
    return output;
  }

  /** The CPU time so far of every server but one. */
  public double cpuSecondsBeside(Server measured) {
    return servers.stream()
        .filter(s -> !measured.includes(s))
        .mapToDouble(Server::cpuSeconds)
        .sum();
  }

  /** Fails with its last words if a server has died. */
  public void requireAlive() {
    servers.forEach(Server::requireAlive);
  }

  public void stop(Server server) {
    servers.remove(server);
    server.stop();
  }

  @Override
  public synchronized void close() {
    servers.forEach(this::stop);
    if (Files.exists(folder)) {
      try (Stream<Path> files = Files.walk(folder)) {
        files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
      } catch (IOException | UncheckedIOException e) {
        System.err.println("cannot remove " + folder + ": " + e.getMessage());
      }
    }
  }
}
