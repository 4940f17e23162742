package io.fencelog.client.internal.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** SQL in parts, each under a line {@code -- name: PART}, with parameters written {@code :name}. */
public final class Script {
  private static final Pattern PARAMETER = Pattern.compile(":([a-z_]+)");

  private final String text;
  private final Map<String, List<String>> parts = new LinkedHashMap<>();

  public Script(String text) {
    this.text = text;
    String[] pieces = text.split("(?m)^-- name: ", -1);
    for (int i = 1; i < pieces.length; i++) {
      String[] nameAndBody = pieces[i].split("\\R", 2);
      String[] statements = nameAndBody[1].replaceAll("(?m)^--.*\\R", "").split("(?m);$", -1);
      parts.put(
          nameAndBody[0],
          Arrays.stream(statements).map(String::strip).filter(sql -> !sql.isEmpty()).toList());
    }
  }

  /** The fence's script for postgresql, mysql, sqlite or d1. */
  public static Script of(String dialect) {
    try (var in = requireNonNull(Script.class.getResourceAsStream(dialect + ".sql"), dialect)) {
      return new Script(new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String text() {
    return text;
  }

  /** A part's statements, or none if this dialect has no need of that part. */
  public List<String> part(String name) {
    return parts.getOrDefault(name, List.of());
  }

  /** Runs a part, and returns the first value that its last statement selected, if any. */
  public @Nullable Object run(Connection db, String name, Map<String, ?> values)
      throws SQLException {
    Object selected = null;
    for (String sql : part(name)) {
      try (PreparedStatement statement =
          db.prepareStatement(PARAMETER.matcher(sql).replaceAll("?"))) {
        var parameters = PARAMETER.matcher(sql);
        for (int i = 1; parameters.find(); i++) {
          statement.setObject(i, requireNonNull(values.get(parameters.group(1))));
        }
        selected = null;
        if (statement.execute()) {
          try (var rows = statement.getResultSet()) {
            selected = rows.next() ? rows.getObject(1) : null;
          }
        }
      }
    }
    return selected;
  }
}
