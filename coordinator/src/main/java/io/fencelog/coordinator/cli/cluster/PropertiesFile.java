package io.fencelog.coordinator.cli.cluster;

import io.fencelog.cli.Failure;
import io.fencelog.coordinator.log.OperatorException;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.regex.Pattern;

/** Reads a Java properties file in UTF-8, and notes the line on which each property starts. */
final class PropertiesFile {
  private static final Pattern COMMENT = Pattern.compile("[ \\t\\f]*[#!]");

  /** A backslash before a letter or digit, other than in the escapes that people mean. */
  private static final Pattern STRAY_BACKSLASH = Pattern.compile("\\\\(?!n|r\\\\n|u)\\p{Alnum}");

  /**
   * One property.
   *
   * @param origin where the operator wrote it, such as {@code kafka.properties:7}
   * @param lostBackslash whether a backslash that was probably meant as such began an escape
   */
  record Line(String origin, String name, String value, boolean lostBackslash) {
    /** Leaves out the name and the value, which may be secret. */
    @Override
    public String toString() {
      return origin;
    }
  }

  private PropertiesFile() {}

  static List<Line> read(Path file) {
    try {
      String text = Files.readString(file);
      if (text.indexOf('\0') >= 0) {
        throw new CharacterCodingException();
      }
      return parse(file.toString(), text);
    } catch (IOException e) {
      String why = e instanceof CharacterCodingException ? "save it as UTF-8" : Failure.reason(e);
      throw new OperatorException("cannot read %s: %s".formatted(file, why), e);
    }
  }

  /** {@link Properties} keeps no line numbers, so it is given one logical line at a time. */
  static List<Line> parse(String source, String text) {
    // A byte order mark would become part of the first name, and that setting would be lost.
    List<String> lines = text.replaceFirst("^\uFEFF+", "").lines().toList();
    var found = new ArrayList<Line>();
    int end = 0;
    while (end < lines.size()) {
      int start = end++;
      if (!COMMENT.matcher(lines.get(start)).lookingAt()) {
        while (end < lines.size() && unpaired(lines.get(end - 1)).endsWith("\\")) {
          end++;
        }
        load(source + ":" + (start + 1), String.join("\n", lines.subList(start, end)), found);
      }
    }
    return found;
  }

  private static void load(String origin, String line, List<Line> found) {
    var parsed = new Properties();
    try {
      parsed.load(new StringReader(line));
    } catch (IOException | IllegalArgumentException e) {
      throw new OperatorException(
          origin + ": a backslash before a u starts an escape, so write it twice", e);
    }
    boolean lost = STRAY_BACKSLASH.matcher(unpaired(line)).find();
    for (String name : parsed.stringPropertyNames()) {
      found.add(new Line(origin, name, parsed.getProperty(name).strip(), lost));
    }
  }

  private static String unpaired(String text) {
    return text.replace("\\\\", "");
  }
}
