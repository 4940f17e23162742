package io.fencelog.cli;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How {@code acquire} and {@code run} ask for a lease. */
final class AcquireOptions {
  @Option(names = "--any-of", description = "Take the first of the resources that is free.")
  boolean any;

  @Option(
      names = "--unless-key",
      paramLabel = "KEY",
      description =
          "Pass over a resource that has this entry, such as a finished task's result. Exits 15 if all have it.")
  @Nullable String unlessKey;

  @Option(names = "--all-of", description = "Take all of the resources under one token, or none.")
  boolean all;

  @Option(
      names = "--handed-to",
      paramLabel = "HOLDER",
      description = "Take up a lease that was transferred to this holder. Exits 14 if none was.")
  @Nullable String handedTo;

  @Option(
      names = "--queue",
      paramLabel = "QUEUE",
      description =
          "Take the queue's next task. Without --wait, exits 10 if none is ready yet, and 15 if none is left.")
  @Nullable String queue;

  @Mixin Terms terms = new Terms();

  @Option(
      names = "--wait",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "How long to wait if it is held. Default: not at all.")
  Duration wait = Duration.ZERO;

  @Option(
      names = "--holder",
      paramLabel = "NAME",
      description = "A label that others see. Default: FENCELOG_HOLDER, or user@host.")
  @Nullable String holder;

  boolean asksNothing(List<String> names) {
    return names.isEmpty()
        && !any
        && !all
        && unlessKey == null
        && handedTo == null
        && queue == null;
  }

  /** What these options ask for, with the resources that were named beside them. */
  AcquireTarget wanted(List<String> names) {
    if (queue != null) {
      if (!names.isEmpty() || any || all || unlessKey != null || handedTo != null) {
        throw Failure.usage(
            "--queue picks the task, so it takes no RESOURCE or other way to choose");
      }
      return new AcquireTarget(AcquireTarget.Kind.TASK, List.of(queue));
    }
    if (handedTo != null) {
      if (!names.isEmpty() || any || all || unlessKey != null || holder != null || terms.given()) {
        throw Failure.usage(
            "--handed-to takes no RESOURCE, holder or terms, since the transfer has set them");
      }
      return new AcquireTarget(AcquireTarget.Kind.HANDED, List.of(handedTo));
    }
    if (all && (any || unlessKey != null)) {
      throw Failure.usage("--all-of goes with neither --any-of nor --unless-key");
    }
    if (names.isEmpty()) {
      throw Failure.usage(
          any || all ? "the list of resources is empty" : "name the RESOURCE to acquire");
    }
    if (names.size() > 1 && !any && !all) {
      throw Failure.usage(
          "for several resources (" + AcquireTarget.quote(names) + "), give --any-of or --all-of");
    }
    if (all) {
      return new AcquireTarget(AcquireTarget.Kind.ALL, names);
    }
    return any || unlessKey != null
        ? new AcquireTarget(
            AcquireTarget.Kind.ANY, names, new Json().with("unlessKey", unlessKey).fields())
        : AcquireTarget.one(names.get(0));
  }

  /**
   * The holder's label. The default has no process id, so that a repeat with the same --request-id
   * is an identical request.
   */
  String holder() {
    return handedTo != null ? handedTo : label(holder, "");
  }

  /** The label that was given, or else user@host and the suffix. */
  static String label(@Nullable String given, String suffix) {
    if (given != null) {
      return given;
    }
    String named = System.getenv().getOrDefault("FENCELOG_HOLDER", "");
    return named.isEmpty() ? System.getProperty("user.name") + "@" + host() + suffix : named;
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
