package io.fencelog.coordinator.cli.client;

import io.fencelog.coordinator.cli.DurationConverter;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How {@code acquire} and {@code run} ask for a lease. */
final class AcquireOptions {
  @Mixin Terms terms = new Terms();

  @Option(
      names = "--wait",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "How long to queue if it is held. Default: not at all.")
  Duration wait = Duration.ZERO;

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description = "A label that others see. Default: FENCELOG_HOLDER, or user@host.")
  @Nullable String holder;

  /** The default has no process id, so that a repeat under --request-id is the same request. */
  String holder() {
    if (holder != null) {
      return holder;
    }
    String named = System.getenv().getOrDefault("FENCELOG_HOLDER", "");
    return named.isEmpty() ? System.getProperty("user.name") + "@" + host() : named;
  }

  /** What is left of the wait that began at this {@link System#nanoTime}. */
  Duration waitLeft(long start) {
    Duration left = wait.minusNanos(System.nanoTime() - start);
    return left.isNegative() ? Duration.ZERO : left;
  }

  /**
   * Whether a refusal of a retry may only mean that the server withdrew the ticket when the first
   * try's connection broke. The caller never saw that grant, so a new ticket is in order.
   */
  boolean lostItsTicket(String code, long start) {
    return code.equals("LEASE_ENDED") || (code.equals("HELD") && !waitLeft(start).isZero());
  }

  private static String host() {
    try {
      // Asking the kernel saves a name look-up, which can take seconds.
      Path name = Path.of("/proc/sys/kernel/hostname");
      return Files.exists(name)
          ? Files.readAllLines(name).get(0)
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException e) {
      return "unknown";
    }
  }
}
