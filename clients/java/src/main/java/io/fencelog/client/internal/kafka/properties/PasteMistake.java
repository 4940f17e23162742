package io.fencelog.client.internal.kafka.properties;

import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;

/** What tends to be left in a value that was copied from a template, a web page or a script. */
enum PasteMistake {
  VARIABLE(
      "\\$\\{[\\w.-]+:[^}]*}",
      "has a variable that no config provider resolved: check that config.providers names the"
          + " provider, and that what it refers to exists"),
  PLACEHOLDER(
      "\\{\\{[^{}]+}}|\\$\\{\\w+}|\\{[A-Z_]{3,}}|(^|[=:'\"/])<[\\w ./:-]{3,}>($|[:'\";./\\s])",
      "still has a template's placeholder: fill it in, or remove the property"),
  TYPOGRAPHIC_QUOTES("(^|=)[\u201C\u201D\u2018\u2019]", "has typographic quotes: type plain ones"),
  COMMENT("[ \\t]#", "has a # in its value: a comment needs a line of its own"),
  QUOTES("(?s)^(\".*\"|'.*')[,;]?$", "has quotes around its value, which become part of it");

  private final Pattern pattern;
  private final String reason;

  PasteMistake(String pattern, String reason) {
    this.pattern = Pattern.compile(pattern);
    this.reason = reason;
  }

  /** The first mistake that a value seems to have, in words that follow the property's name. */
  static Optional<String> in(String value) {
    return Arrays.stream(values())
        .filter(mistake -> mistake.pattern.matcher(value).find())
        .map(mistake -> mistake.reason)
        .findFirst();
  }
}
