package io.fencelog.cli.output;

import static java.util.stream.Collectors.joining;

import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.schemas.Protocol;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Prints all the pages of a list, as a table or as JSON Lines. A long table is printed in parts, so
 * that it need not fit the heap, and a later part may have wider columns.
 */
public final class ListPrinter {
  private final String route;
  private final boolean json;
  private final int[] widths;
  private final List<List<String>> rows = new ArrayList<>();
  private boolean empty = true;

  /** The route's name is also that of the list in its answer. */
  public ListPrinter(String route, boolean json, String headings) {
    this.route = route;
    this.json = json;
    rows.add(List.of(headings.split(" ", -1)));
    widths = new int[rows.get(0).size()];
  }

  /** A value as a cell shows it. */
  public static String value(Json item) {
    return item.has("valueBase64") ? "(not text)" : Output.brief(item.text("value", ""));
  }

  /** Returns the last page. */
  public Json print(Remote remote, Json query, Function<Json, List<String>> row)
      throws InterruptedException {
    return remote.forEachPage(route, query, page -> printPage(page, row));
  }

  private void printPage(Json page, Function<Json, List<String>> row) {
    for (Json item : page.objects(route)) {
      empty = false;
      if (json) {
        Output.line(item);
      } else {
        rows.add(row.apply(item).stream().map(Terminal::printable).toList());
      }
    }
    if (rows.size() > Protocol.MAX_ITEMS || !page.has("next")) {
      flush();
    }
  }

  public void noteIfEmpty(String message) {
    if (empty && !json) {
      Output.note(message);
    }
  }

  private void flush() {
    if (json || empty || rows.isEmpty()) {
      return;
    }
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    Output.line(rows.stream().map(this::line).collect(joining("\n")));
    rows.clear();
  }

  private String line(List<String> row) {
    var line = new StringBuilder();
    for (int column = 0; column < widths.length; column++) {
      String cell = row.get(column);
      line.append(cell).append(" ".repeat(widths[column] - cell.length() + 2));
    }
    return line.toString().stripTrailing();
  }
}
