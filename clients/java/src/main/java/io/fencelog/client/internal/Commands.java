package io.fencelog.client.internal;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/** Short ways to make commands. */
public final class Commands {
  /** A duration that stands for "no limit", and is still safe to add to a time in nanoseconds. */
  public static final Duration LONGEST = Duration.ofDays(36_500);

  private Commands() {}

  public static Command of(CommandKind kind, String resource) {
    var command = new Command();
    command.setKind(kind);
    command.setResource(Objects.requireNonNull(resource, "resource"));
    return command;
  }

  /** A command on a list of resources. The coordinator's rules validate the list. */
  public static Command of(CommandKind kind, Collection<String> resources) {
    var command = new Command();
    command.setKind(kind);
    command.setResources(List.copyOf(resources));
    return command;
  }

  /** Turns an ACQUIRE into an ACQUIRE_ANY of its one resource, which takes more fields. */
  public static void makePool(Command acquire) {
    acquire.setKind(CommandKind.ACQUIRE_ANY);
    acquire.setResources(resources(acquire));
    acquire.setResource(null);
  }

  public static Command handedTo(String holder) {
    var command = new Command();
    command.setKind(CommandKind.ACQUIRE_HANDED);
    command.setHolder(Objects.requireNonNull(holder, "holder"));
    return command;
  }

  /** The resources that a command names: one, several or none. */
  public static List<String> resources(Command command) {
    return command.getResource() != null
        ? List.of(command.getResource())
        : Objects.requireNonNullElse(command.getResources(), List.of());
  }

  /** A RENEW or RELEASE of a lease, whether it covers one resource or a set. */
  public static Command byToken(CommandKind kind, List<String> resources, long token) {
    Command command = resources.size() == 1 ? of(kind, resources.get(0)) : of(kind, resources);
    command.setToken(token);
    return command;
  }

  public static Command byToken(CommandKind kind, String resource, long token) {
    Command command = of(kind, resource);
    command.setToken(token);
    return command;
  }

  public static Command byTicket(CommandKind kind, String resource, String ticket) {
    Command command = of(kind, resource);
    command.setTicket(ticket);
    return command;
  }

  /** A shallow copy, which shares the original's value buffer. */
  public static Command copy(Command original) {
    var copy = new Command();
    for (int field = 0; field < Command.getClassSchema().getFields().size(); field++) {
      copy.put(field, original.get(field));
    }
    return copy;
  }

  /** A user's duration in milliseconds, rounded up so that a short one does not become zero. */
  public static long millis(String name, Duration duration) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException(name + " must not be negative, but is " + duration);
    }
    return (duration.compareTo(LONGEST) > 0 ? LONGEST : duration.plusNanos(999_999)).toMillis();
  }
}
