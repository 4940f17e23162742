package io.fencelog.coordinator.tools.history;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.coordinator.tools.history.Printer.Format;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryCsvTest {
  private final ObjectNode fact = JsonNodeFactory.instance.objectNode();

  @ParameterizedTest
  @ValueSource(
      strings = {
        "=A1",
        " =A1",
        "\t=A1",
        "＝A1",
        "+A1",
        "-A1",
        "@SUM(A1)",
        "#N/A",
        "'quoted",
        "007",
        "1e5",
        "12345678901234567890",
        ".5",
        "(5)",
        "$5",
        "50%",
        "3/4",
        "2030-01-31",
        "12:30",
        "1-Jan",
        "MARCH1",
        "sept-2",
        "Oct/4",
        "Jan 5, 2030",
        "Dez. 3",
        "août 2030",
        "TRUE",
        "falsch",
        "٠٠٧"
      })
  void textThatASpreadsheetWouldChangeGetsAnApostrophe(String name) {
    assertThat(cells(fact.put("holder", name))).isEqualTo("\"'" + name + '"');
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "worker-1",
        "research/17",
        "marketing/5",
        "main-2",
        "Zoë",
        "may",
        "e5",
        "(purge)",
        "/srv/1",
        ".github",
        "[1]",
        "{a:1}",
        "true-ish",
        "a=1"
      })
  void otherTextStaysAsItIs(String name) {
    assertThat(cells(fact.put("holder", name))).isEqualTo('"' + name + '"');
  }

  @Test
  void aRestoredLogsTokenKeepsItsLastDigit() {
    assertThat(cells(fact.put("token", 999_999_999_999_999L))).isEqualTo("999999999999999");
    assertThat(cells(fact.put("token", 1_798_207_495_528_001L))).isEqualTo("\"'1798207495528001\"");
  }

  @Test
  void aLongValueIsCutBetweenCharactersToFitItsCell() {
    assertThat(cells(fact.put("value", "x" + "😀".repeat(20_000))))
        .hasSize(32_004)
        .endsWith("😀...\"");
  }

  @Test
  void aFileIsMarkedAsUtf8AndHasItsHeaderEvenWithoutRows() {
    List<String> lines = new ArrayList<>();
    new Printer(Format.CSV, ZoneOffset.UTC, lines::add).finish();

    assertThat(lines).containsExactly((char) 0xFEFF + HistoryCsv.HEADER);
  }

  private static String cells(ObjectNode fact) {
    return HistoryCsv.of(fact).replaceAll("^,+|,+$", "");
  }
}
