package io.fencelog.bench.process;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What Linux says that a process uses. One that has ended uses nothing. */
public final class Usage {
  private static final double TICKS_A_SECOND = 100;

  /** Where the user, system, children's user and children's system times are, after the name. */
  private static final int FIRST_TIME_FIELD = 11;

  private Usage() {}

  /** With that of its children that have ended. */
  public static double cpuSeconds(long pid) {
    return seconds(read(Path.of("/proc/" + pid + "/stat")), 4);
  }

  /** The CPU time of a Java's just-in-time compilers. */
  public static double compilerSeconds(long pid) {
    return threadSeconds(pid, " CompilerThre");
  }

  /** The CPU time of the threads that have a text within the first 15 bytes of their names. */
  public static double threadSeconds(long pid, String name) {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + pid + "/task"))) {
      return threads
          .map(thread -> read(thread.resolve("stat")))
          .filter(stat -> stat.contains(name))
          .mapToDouble(stat -> seconds(stat, 2))
          .sum();
    } catch (IOException ended) {
      return 0;
    }
  }

  /** How long, on average, each core has been kept waiting by the hypervisor since boot. */
  public static double stealSeconds() {
    long ticks = Long.parseLong(field("/proc/stat", "^cpu(?: +\\d+){7} (\\d+)", "0"));
    long cores = read(Path.of("/proc/stat")).lines().filter(l -> l.matches("cpu\\d.*")).count();
    return ticks / TICKS_A_SECOND / cores;
  }

  public static long residentBytes(long pid) {
    return 1024 * Long.parseLong(field("/proc/" + pid + "/status", "VmRSS:\\s*(\\d+)", "0"));
  }

  public static int threads(long pid) {
    return Integer.parseInt(field("/proc/" + pid + "/status", "Threads:\\s*(\\d+)", "0"));
  }

  public static long sockets(long pid) {
    try (Stream<Path> files = Files.list(Path.of("/proc/" + pid + "/fd"))) {
      return files.filter(Usage::isSocket).count();
    } catch (IOException ended) {
      return 0;
    }
  }

  private static boolean isSocket(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString().startsWith("socket:");
    } catch (IOException closed) {
      return false;
    }
  }

  /** The length of the files under a folder whose names have an ending. They may come and go. */
  public static long fileBytes(File folder, String ending) {
    File[] files = folder.listFiles();
    return files == null
        ? (folder.getName().endsWith(ending) ? folder.length() : 0)
        : Stream.of(files).mapToLong(file -> fileBytes(file, ending)).sum();
  }

  static String field(String file, String pattern, String otherwise) {
    Matcher match = Pattern.compile(pattern).matcher(read(Path.of(file)));
    return match.find() ? match.group(1) : otherwise;
  }

  private static double seconds(String stat, int fields) {
    return Pattern.compile(" ")
            .splitAsStream(stat.substring(stat.lastIndexOf(')') + 1).strip())
            .skip(FIRST_TIME_FIELD)
            .limit(fields)
            .mapToLong(Long::parseLong)
            .sum()
        / TICKS_A_SECOND;
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException ended) {
      return "";
    }
  }
}
