package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Data goes to standard output, in UTF-8 whatever the locale, and all else to standard error. */
final class Output {
  // Unlike System.out, this reports a full disk or a reader that has gone.
  private static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);

  private static final int BRIEF_CHARACTERS = 80;

  private Output() {}

  static void line(Object line) {
    bytes((line + "\n").getBytes(UTF_8));
  }

  static void bytes(byte[] bytes) {
    try {
      OUT.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void note(String message) {
    System.err.println("fencelog: " + Terminal.printable(message));
  }

  /** The start of a text that may be long. */
  static String brief(String text) {
    return text.codePointCount(0, text.length()) > BRIEF_CHARACTERS
        ? text.substring(0, text.offsetByCodePoints(0, BRIEF_CHARACTERS)) + "..."
        : text;
  }

  /** A time in the form in which it could be typed, to a tenth of a second or better. */
  static String duration(long ms) {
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
