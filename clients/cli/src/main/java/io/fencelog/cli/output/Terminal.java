package io.fencelog.cli.output;

import static java.util.stream.Collectors.joining;

import java.io.Console;
import java.util.regex.Pattern;

/** Detects an interactive terminal, and makes untrusted text safe to print on one. */
public final class Terminal {
  private static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\x{2028}-\\x{202E}\\x{2066}-\\x{2069}]+");

  private Terminal() {}

  /**
   * Whether the process is attached to a terminal. From Java 22 on, a console can exist without a
   * terminal, so this calls {@code Console.isTerminal} where that method exists.
   */
  @SuppressWarnings("SystemConsoleNull")
  public static boolean isAttached() {
    Console console = System.console();
    try {
      return console != null && (Boolean) Console.class.getMethod("isTerminal").invoke(console);
    } catch (ReflectiveOperationException beforeJava22) {
      return true;
    }
  }

  /**
   * Replaces control characters with spaces, so that the text is one line, has no terminal escapes,
   * and cannot reverse the direction of what follows it.
   */
  public static String printable(String text) {
    return UNPRINTABLE.matcher(text).replaceAll(" ");
  }

  /** The same JSON, with those characters as escapes. It must be on one line. */
  public static String printableJson(String json) {
    return UNPRINTABLE
        .matcher(json)
        .replaceAll(run -> run.group().chars().mapToObj("\\\\u%04X"::formatted).collect(joining()));
  }
}
