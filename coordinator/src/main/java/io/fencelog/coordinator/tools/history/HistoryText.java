package io.fencelog.coordinator.tools.history;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Formats a history for people to read, with one line for each of its objects. */
public final class HistoryText {
  private static final int MAX_VALUE_CHARS = 60;
  private static final Pattern PLAIN = Pattern.compile("[\\p{L}\\p{N}_.,:/@+-]+");

  /** Matches characters that a terminal would interpret or hide. */
  private static final Pattern UNSEEN = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private static final List<String> FIELDS =
      List.of(
          "resourceCount",
          "state",
          "command",
          "code",
          "cause",
          "key",
          "version",
          "token",
          "holder",
          "via",
          "attempt",
          "attempts",
          "maxAttempts",
          "remainingMs",
          "delayMs",
          "coolDownMs",
          "reason",
          "message");

  private HistoryText() {}

  /** A line in the history of one resource, which it therefore does not name. */
  public static String of(ObjectNode fact) {
    return of(fact, false);
  }

  static String of(ObjectNode fact, boolean withResource) {
    var line = new StringBuilder();
    line.append(
        "%-24s %8s  %-11s"
            .formatted(
                fact.path("time").asText(),
                fact.path("position").asText(),
                fact.path("kind").asText()));
    append(line, "resource", withResource ? fact.get("resource") : null);
    FIELDS.forEach(field -> append(line, field, fact.get(field)));
    append(line, "principal", fact.get("principal"));
    // The "authenticated" or "asserted" suffix follows the caller's name. In a revoke or transfer,
    // the caller is the actor rather than the lease's principal.
    append(line, "actor", fact.get("actor"));
    if (fact.has("authenticated")) {
      line.append(fact.path("authenticated").asBoolean() ? " (authenticated)" : " (asserted)");
    }
    for (String field : List.of("value", "valueBase64")) {
      String value = fact.path(field).asText();
      if (value.codePointCount(0, value.length()) > MAX_VALUE_CHARS) {
        append(
            line,
            field,
            new TextNode(value.substring(0, value.offsetByCodePoints(0, MAX_VALUE_CHARS))));
        line.append("...");
      } else {
        append(line, field, fact.get(field));
      }
    }
    if (fact.has("shared")) {
      line.append(" [shared]");
    }
    if (fact.has("subtree")) {
      line.append(" [subtree]");
    }
    if (fact.has("lastInCommit")) {
      line.append(fact.path("lastInCommit").asBoolean() ? " [ends a commit]" : " [in a commit]");
    }
    return fact.path("inGrace").asBoolean() ? line + " [in grace]" : line.toString();
  }

  /** Users' text is quoted unless it is one plain word, so that none can pass for another field. */
  private static void append(StringBuilder line, String field, @Nullable JsonNode value) {
    if (value != null) {
      String text = PLAIN.matcher(value.asText()).matches() ? value.asText() : value.toString();
      line.append(' ').append(field).append('=');
      line.append(
          UNSEEN
              .matcher(text)
              .replaceAll(found -> "\\\\u%04X".formatted(found.group().codePointAt(0))));
    }
  }
}
