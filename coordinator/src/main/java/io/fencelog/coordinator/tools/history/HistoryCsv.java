package io.fencelog.coordinator.tools.history;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.stream.Collectors;

/** Formats a history as RFC 4180 rows, with a column for every field that an object can have. */
public final class HistoryCsv {
  public static final String HEADER =
      "time,position,index,kind,resource,via,shared,subtree,token,holder,principal,actor,"
          + "authenticated,state,command,resourceCount,code,cause,reason,message,attempt,attempts,"
          + "maxAttempts,remainingMs,delayMs,coolDownMs,key,version,inGrace,lastInCommit,value,"
          + "valueBase64";

  private static final List<String> COLUMNS = List.of(HEADER.split(",", -1));

  /** Excel's cells hold 32,767 characters, and it reads the rest of a longer one as new cells. */
  private static final int MAX_CELL_CHARS = 32_000;

  /** A spreadsheet keeps 15 digits of a number, and after a restore a token has 16. */
  private static final int MAX_DIGITS = 15;

  private HistoryCsv() {}

  public static String of(ObjectNode fact) {
    return COLUMNS.stream()
        .map(column -> cell(column, fact.path(column)))
        .collect(Collectors.joining(","));
  }

  /** Text is always quoted, so that empty text differs from a field that is absent. */
  private static String cell(String column, JsonNode field) {
    String text = field.asText();
    if (!field.isTextual()) {
      return text.length() > MAX_DIGITS ? "\"'" + text + '"' : text;
    }
    if (text.length() > MAX_CELL_CHARS) {
      boolean splitsPair = Character.isLowSurrogate(text.charAt(MAX_CELL_CHARS));
      text = text.substring(0, MAX_CELL_CHARS - (splitsPair ? 1 : 0)) + "...";
    }
    boolean marked = !column.equals("time") && SpreadsheetText.needsApostrophe(text);
    return (marked ? "\"'" : "\"") + text.replace("\"", "\"\"") + '"';
  }
}
