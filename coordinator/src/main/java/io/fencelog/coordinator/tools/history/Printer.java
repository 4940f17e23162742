package io.fencelog.coordinator.tools.history;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.function.Consumer;

/** Turns a history's objects into lines of output as they come. */
public final class Printer {
  public enum Format {
    /** Text about one resource. */
    TEXT,
    /** Text in which each line names its resource. */
    TEXT_WITH_RESOURCE,
    JSON,
    CSV
  }

  /** Without it, Excel does not read a CSV file as UTF-8. */
  private static final char BYTE_ORDER_MARK = 0xFEFF;

  private final Format format;
  private final ZoneId zone;
  private final Consumer<String> out;
  private long rows;

  public Printer(Format format, ZoneId zone, Consumer<String> out) {
    this.format = format;
    this.zone = zone;
    this.out = out;
  }

  public void print(ObjectNode fact) {
    if (rows++ == 0) {
      printHeader();
    }
    if (fact.has("time") && !zone.equals(ZoneOffset.UTC)) {
      fact.put(
          "time", HistoryJson.time(Instant.parse(fact.path("time").asText()).toEpochMilli(), zone));
    }
    out.accept(
        switch (format) {
          case TEXT -> HistoryText.of(fact);
          case TEXT_WITH_RESOURCE -> HistoryText.of(fact, true);
          case JSON -> fact.toString();
          case CSV -> HistoryCsv.of(fact);
        });
  }

  /** Ends a history that succeeded. A CSV file has its header even if it has no rows. */
  public void finish() {
    if (rows == 0) {
      printHeader();
    }
  }

  public long rows() {
    return rows;
  }

  private void printHeader() {
    if (format == Format.CSV) {
      out.accept(BYTE_ORDER_MARK + HistoryCsv.HEADER);
    }
  }
}
