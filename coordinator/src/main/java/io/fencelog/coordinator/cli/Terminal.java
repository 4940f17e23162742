package io.fencelog.coordinator.cli;

import java.io.Console;

/** Whether a person is reading, and how to show them other people's text. */
public final class Terminal {
  private Terminal() {}

  /** From Java 22 on, there can be a console without a terminal, and a new method tells. */
  @SuppressWarnings("SystemConsoleNull")
  public static boolean isAttached() {
    Console console = System.console();
    try {
      return console != null && (Boolean) Console.class.getMethod("isTerminal").invoke(console);
    } catch (ReflectiveOperationException beforeJava22) {
      return true;
    }
  }

  /** One line, with nothing in it that could drive the terminal. */
  public static String printable(String text) {
    return text.replaceAll("\\p{Cc}+", " ");
  }
}
