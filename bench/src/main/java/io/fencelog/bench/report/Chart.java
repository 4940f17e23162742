package io.fencelog.bench.report;

import io.fencelog.bench.compare.Cell;
import io.fencelog.bench.compare.Results;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.util.List;
import java.util.Set;

/**
 * Bars for the rates of writes and cycles, as SVG: a panel for each number in flight, each on a
 * scale of its own that starts at zero. It paints its own background, so it reads on any page.
 */
public final class Chart {
  private static final int LABEL_WIDTH = 140;
  private static final int PANEL_WIDTH = 240;
  private static final int LONGEST_BAR = 170;
  private static final int LINE = 21;
  private static final int MARGIN = 16;

  private static final String FRAME =
      """
      <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %1$s %2$s" width="%1$s" height="%2$s" role="img">
      <title>Operations a second, by system and number in flight</title>
      <style>
      text { font: 13px system-ui, sans-serif; fill: #1f2328 }
      .head { font-weight: 600 } .page { fill: #fff } .ours { fill: #0969da } .peer { fill: #8c959f }
      @media (prefers-color-scheme: dark) {
        text { fill: #e6edf3 } .page { fill: #0d1117 } .ours { fill: #4493f8 } .peer { fill: #6e7681 }
      }
      </style>
      <rect class="page" width="100%%" height="100%%" rx="6" fill="#fff"/>
      %3$s</svg>
      """;

  private final Results results;
  private final StringBuilder shapes = new StringBuilder();

  private Chart(Results results) {
    this.results = results;
  }

  public static String of(Results results) {
    var chart = new Chart(results);
    int y = MARGIN + 12;
    chart.text(
        "", MARGIN, y, "Operations a second. Longer is better; each panel has its own scale.");
    for (Workload workload : List.of(Workload.WRITE, Workload.CYCLE)) {
      y = chart.panels(workload, y);
    }
    int width = 2 * MARGIN + LABEL_WIDTH + Workload.WRITE.levels().size() * PANEL_WIDTH;
    return FRAME.formatted(width, y + MARGIN, chart.shapes);
  }

  /** Draws below a line of text, and gives the last line that it used. */
  private int panels(Workload workload, int above) {
    List<SystemName> systems =
        results.cells().stream()
            .filter(cell -> cell.workload() == workload)
            .map(Cell::system)
            .distinct()
            .sorted()
            .toList();
    if (systems.isEmpty()) {
      return above;
    }
    int top = above + LINE + MARGIN;
    for (int row = 0; row < systems.size(); row++) {
      text("", MARGIN, top + (row + 1) * LINE, systems.get(row).title());
    }
    int x = MARGIN + LABEL_WIDTH;
    for (int level : results.levels(workload)) {
      text("head", x, top, Table.label(workload, level));
      bars(systems.stream().map(system -> new Cell(system, workload, level)).toList(), x, top);
      x += PANEL_WIDTH;
    }
    return top + systems.size() * LINE;
  }

  private void bars(List<Cell> cells, int x, int top) {
    double most = cells.stream().mapToDouble(this::rate).max().orElseThrow();
    int y = top;
    for (Cell cell : cells) {
      y += LINE;
      int length = (int) Math.max(1, Math.round(LONGEST_BAR * rate(cell) / most));
      boolean ours = Set.of(SystemName.FENCELOG, SystemName.FENCELOG_HTTP).contains(cell.system());
      shapes.append(
          "<rect class=\"%s\" x=\"%s\" y=\"%s\" width=\"%s\" height=\"15\" rx=\"2\"/>\n"
              .formatted(ours ? "ours" : "peer", x, y - 12, length));
      text("", x + length + 6, y, Figures.of(rate(cell)));
    }
  }

  private double rate(Cell cell) {
    return results.median(cell, Sample::opsPerSecond);
  }

  private void text(String style, int x, int y, String words) {
    String attribute = style.isEmpty() ? "" : " class=\"" + style + "\"";
    shapes.append("<text%s x=\"%s\" y=\"%s\">%s</text>\n".formatted(attribute, x, y, words));
  }
}
