package io.fencelog.cli;

import java.io.Console;

/** Detects an interactive terminal, and makes untrusted text safe to print on one. */
public final class Terminal {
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
   * Replaces control characters with spaces, so that the text is one line with no terminal escapes.
   */
  public static String printable(String text) {
    return text.replaceAll("\\p{Cc}+", " ");
  }
}
