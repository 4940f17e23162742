package io.fencelog.cli.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;

/** Data goes to standard output, in UTF-8 whatever the locale, and all else to standard error. */
public final class Output {
  private static final int BRIEF_CHARACTERS = 80;

  private Output() {}

  /**
   * Makes {@link #bytes} throw on a full disk or a reader that has gone, both of which System.out
   * would hide. Its print methods, which print the help and a server's banner, go on hiding them.
   */
  public static void reportWriteErrors() {
    var file = new FileOutputStream(FileDescriptor.out);
    System.setOut(
        new PrintStream(System.out, true) {
          @Override
          public void write(byte[] bytes) throws IOException {
            file.write(bytes);
          }
        });
  }

  public static void line(Object line) {
    bytes((line + "\n").getBytes(UTF_8));
  }

  public static void bytes(byte[] bytes) {
    try {
      System.out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void note(String message) {
    System.err.println("fencelog: " + Terminal.printable(message));
  }

  /** The start of a text that may be long. */
  public static String brief(String text) {
    return text.codePointCount(0, text.length()) > BRIEF_CHARACTERS
        ? text.substring(0, text.offsetByCodePoints(0, BRIEF_CHARACTERS)) + "..."
        : text;
  }

  /** A time in the form in which it could be typed, to a tenth of a second or better. */
  public static String duration(long ms) {
    if (ms < 1_000) {
      return Math.max(0, ms) + "ms";
    }
    long seconds = ms / 1_000;
    if (seconds < 60) {
      long tenths = ms % 1_000 / 100;
      return seconds + (tenths == 0 ? "" : "." + tenths) + "s";
    }
    return part(seconds / 3_600, "h") + part(seconds / 60 % 60, "m") + part(seconds % 60, "s");
  }

  private static String part(long count, String unit) {
    return count == 0 ? "" : count + unit;
  }
}
