package io.fencelog.cli.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command and every process that it has started. Not thread-safe.
 *
 * <p>Walking the process tree misses orphans, because a process whose parent has died is
 * reparented. So on Linux, a process is also a member if it has the marker variable in its
 * environment, which survives daemonizing, or is in the command's session, which survives {@code
 * env -i}.
 */
public final class ProcessFamily {
  /** How often to look whether the members have gone. */
  public static final long POLL_MS = 25;

  /** Held while a process is started, so that no command inherits another process's pipes. */
  public static final Object STARTING = new Object();

  private static final long KILL_PATIENCE_NANOS = Duration.ofSeconds(5).toNanos();
  private static final long INT_MASK = 2;
  private static final Path PROC = Path.of("/proc");

  private final String mark;
  private final @Nullable Stat self = Stat.of(ProcessHandle.current().pid());
  private final Set<ProcessHandle> known = new HashSet<>();
  private @Nullable ProcessHandle root;

  /** The fields of {@code /proc/PID/stat} that matter here. */
  private record Stat(
      boolean dead,
      long group,
      long session,
      boolean hasTerminal,
      long started,
      boolean ignoresInterrupt) {
    static @Nullable Stat of(long pid) {
      String text = read(pid, "stat");
      String[] fields = text.substring(text.lastIndexOf(')') + 1).strip().split(" ", -1);
      if (fields.length < 31) {
        return null;
      }
      // A process whose first thread has ended shows as a zombie while the others run.
      boolean dead = "ZX".contains(fields[0]) && Long.parseLong(fields[17]) <= 1;
      return new Stat(
          dead,
          Long.parseLong(fields[2]),
          Long.parseLong(fields[3]),
          !fields[4].equals("0"),
          Long.parseLong(fields[19]),
          (Long.parseLong(fields[30]) & INT_MASK) != 0);
    }
  }

  /** Makes a family whose members are marked by an environment variable named {@code mark}. */
  public ProcessFamily(String mark) {
    this.mark = mark;
  }

  /**
   * Makes a name for the marker variable. The name is unique, rather than the value, so that a
   * nested run does not overwrite the outer run's marker.
   */
  public static String newMark() {
    return "FENCELOG_RUN_" + UUID.randomUUID().toString().replace("-", "");
  }

  /** Finds a program as a shell would. */
  public static Optional<Path> find(String program) {
    Stream<Path> candidates =
        program.contains(File.separator)
            ? Stream.of(Path.of(program))
            : Arrays.stream(
                    System.getenv()
                        .getOrDefault("PATH", "/usr/bin:/bin")
                        .split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, program));
    return candidates
        .filter(path -> Files.isRegularFile(path) && Files.isExecutable(path))
        .findFirst();
  }

  /** The same command in a session of its own, where the system can arrange that. */
  public static List<String> inNewSession(List<String> command) {
    List<String> whole = new ArrayList<>(command);
    find("setsid").ifPresent(setsid -> whole.add(0, setsid.toString()));
    return whole;
  }

  /**
   * Whether the command stays in this process's group. A new session would cost it its terminal,
   * and with it Ctrl-C and password prompts. A command whose output is captured is better off
   * without: Ctrl-C should let it end.
   */
  public boolean sharesTerminal(ProcessBuilder builder) {
    boolean captured = builder.redirectOutput().equals(ProcessBuilder.Redirect.PIPE);
    return !captured && (self == null || self.hasTerminal());
  }

  public Process start(ProcessBuilder builder) throws IOException {
    builder.environment().put(mark, "1");
    if (!sharesTerminal(builder)) {
      builder.command(inNewSession(builder.command()));
    }
    synchronized (STARTING) {
      Process process = NativeProcess.start(builder);
      adopt(process.toHandle());
      return process;
    }
  }

  /**
   * Whether a process has moved to another group, as {@code timeout} does, and so gets no Ctrl-C.
   */
  public static boolean hasLeftGroup(ProcessHandle process) {
    Stat own = Stat.of(ProcessHandle.current().pid());
    Stat stat = Stat.of(process.pid());
    return own != null && stat != null && stat.group() != own.group();
  }

  /** Whether a member that a Ctrl-C has reached is still running, presumably to clean up. */
  public boolean isHandlingInterrupt() {
    return members().stream()
        .map(member -> Stat.of(member.pid()))
        .anyMatch(
            stat ->
                self != null
                    && stat != null
                    && stat.group() == self.group()
                    && !stat.ignoresInterrupt());
  }

  public void adopt(ProcessHandle command) {
    root = command;
    known.add(command);
  }

  /** The members that still run. Each is remembered, since its parent may be about to die. */
  public Set<ProcessHandle> members() {
    if (self != null) {
      long since = self.started();
      long session = session();
      ProcessHandle.allProcesses()
          .filter(each -> belongs(each, since, session))
          .forEach(known::add);
    }
    known.removeIf(ProcessFamily::isGone);
    for (ProcessHandle member : List.copyOf(known)) {
      if (member.parent().filter(known::contains).isEmpty()) {
        member.descendants().filter(each -> !isGone(each)).forEach(known::add);
      }
    }
    return Set.copyOf(known);
  }

  /** Sends TERM to every member, and returns whether there was any. */
  public boolean terminate() {
    Set<ProcessHandle> members = members();
    parentsFirst(members).forEach(ProcessHandle::destroy);
    return !members.isEmpty();
  }

  /**
   * Sends KILL until no member is left, as one may fork meanwhile. Returns those that outlast it.
   */
  public Set<ProcessHandle> kill() throws InterruptedException {
    long start = System.nanoTime();
    Set<ProcessHandle> members = members();
    while (!members.isEmpty() && System.nanoTime() - start < KILL_PATIENCE_NANOS) {
      parentsFirst(members).forEach(ProcessHandle::destroyForcibly);
      Thread.sleep(POLL_MS);
      members = members();
    }
    return members;
  }

  /**
   * Orders processes so that parents are signalled before their children. A shell script that saw
   * its child die first would go on to its next line.
   */
  private static List<ProcessHandle> parentsFirst(Set<ProcessHandle> members) {
    Map<ProcessHandle, Integer> depths = new HashMap<>();
    for (ProcessHandle member : members) {
      int depth = 0;
      for (var up = member.parent();
          up.filter(members::contains).isPresent();
          up = up.get().parent()) {
        depth++;
      }
      depths.put(member, depth);
    }
    return depths.entrySet().stream()
        .sorted(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey)
        .toList();
  }

  /**
   * The id of the command's session, which is the command's process id. Returns -1 if the command
   * is not known yet, or if an unrelated process has since reused that id.
   */
  private long session() {
    return root != null && ProcessHandle.of(root.pid()).map(root::equals).orElse(true)
        ? root.pid()
        : -1;
  }

  private boolean belongs(ProcessHandle process, long since, long session) {
    Stat stat = Stat.of(process.pid());
    return stat != null
        && stat.started() >= since
        && (stat.session() == session
            || ("\0" + read(process.pid(), "environ")).contains("\0" + mark + "="));
  }

  /**
   * Whether a process has exited. Zombies count as exited: Java reports them as alive, and a
   * container may have no init process to reap them.
   */
  private static boolean isGone(ProcessHandle process) {
    Stat stat = Stat.of(process.pid());
    return !process.isAlive() || (stat != null && stat.dead());
  }

  private static String read(long pid, String file) {
    try {
      return new String(Files.readAllBytes(PROC.resolve(pid + "/" + file)), ISO_8859_1);
    } catch (IOException goneOrNotOurs) {
      return "";
    }
  }
}
