package io.fencelog.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.NewTask;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/** Short ways to make commands. */
public final class Commands {
  /** A duration that stands for "no limit", and is still safe to add to a time in nanoseconds. */
  public static final Duration LONGEST = Duration.ofDays(36_500);

  private static final int SUBMIT_BYTES = 256 << 10;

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

  /**
   * The command to send to a log at this version. Version 1 refuses a set that asks to wait, so the
   * wait is left out, and the lease keeper polls.
   */
  public static Command forVersion(Command command, RuleVersion version) {
    if (version != RuleVersion.V1 || command.getKind() != CommandKind.ACQUIRE_ALL) {
      return command;
    }
    Command poll = copy(command);
    poll.setWaitMs(null);
    return poll;
  }

  public static Command onQueue(CommandKind kind, String queue) {
    var command = new Command();
    command.setKind(kind);
    command.setQueue(Objects.requireNonNull(queue, "queue"));
    return command;
  }

  /** A list or a purge of the resources whose names start with a prefix. */
  public static Command under(CommandKind kind, String prefix) {
    var command = new Command();
    command.setKind(kind);
    command.setPrefix(Objects.requireNonNull(prefix, "prefix"));
    return command;
  }

  /** As many SUBMIT commands as these tasks need. Each leaves room in its request for others. */
  public static List<Command> submit(String queue, List<NewTask> tasks) {
    List<Command> commands = new ArrayList<>();
    List<NewTask> batch = List.of();
    long bytes = 0;
    for (NewTask task : tasks) {
      long size =
          3L * task.getId().length() + (task.getValue() == null ? 0 : task.getValue().remaining());
      bytes += size;
      if (batch.isEmpty() || batch.size() == Protocol.MAX_ITEMS || bytes > SUBMIT_BYTES) {
        batch = new ArrayList<>();
        bytes = size;
        Command command = onQueue(CommandKind.SUBMIT, queue);
        command.setTasks(batch);
        commands.add(command);
      }
      batch.add(task);
    }
    return commands;
  }

  /** Any text as a valid reason: on one line, and cut to the length of a name. */
  public static String asReason(String text) {
    var bytes = ByteBuffer.allocate(Protocol.MAX_NAME_BYTES);
    String line = text.replaceAll("[\\p{Cc}\\p{Cs}]+", " ").strip();
    UTF_8.newEncoder().encode(CharBuffer.wrap(line), bytes, true); // It stops at a whole character.
    return new String(bytes.array(), 0, bytes.position(), UTF_8);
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

  /** A RENEW, RELEASE or COMMIT of a lease, whether it covers one resource or a set. */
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

  public static Command read(String resource, String key) {
    Command command = of(CommandKind.READ, resource);
    command.setKey(requireNonNull(key, "key"));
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
