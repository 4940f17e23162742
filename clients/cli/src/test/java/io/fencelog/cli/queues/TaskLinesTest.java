package io.fencelog.cli.queues;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.cli.Json;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TaskLinesTest {
  private final Path file;

  TaskLinesTest(@TempDir Path folder) {
    file = folder.resolve("tasks");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a\né b\n",
        "a\né b",
        "\uFEFFa\r\né b\r\n",
        "a\ré b\r",
        "\n \n a \t\n\n\uFEFFé b\n\n",
        "\uFEFF{\"id\":\"a\"}\r\n\r\n {\"id\": \"\\u00e9 b\", \"value\": null} "
      })
  void theWayAFileWasSavedMakesNoDifference(String text) throws IOException {
    assertThat(read(text))
        .extracting(Json::toString)
        .containsExactly("{\"id\":\"a\"}", "{\"id\":\"é b\"}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "value":"é \\"x\\""                | é "x"
          "value":{"a": [1.10, null], "b":"}"} | {"a": [1.10, null], "b":"}"}
          "value":12345678901234567890.10    | 12345678901234567890.10
          "value":false                      | false
          "valueBase64":"aGk="               | hi
          """)
  void aValueIsItsTextOrItsJsonAsWritten(String field, String value) throws IOException {
    Json task = read("{" + field + ",\"id\":12345678901234567890,\"maxAttempts\":2.0}").get(0);

    assertThat(Base64.getDecoder().decode(task.requiredText("valueBase64")))
        .asString(UTF_8)
        .isEqualTo(value);
    assertThat(task.text("id")).isEqualTo("12345678901234567890");
    assertThat(task.number("maxAttempts")).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          b                                     | not a JSON object, unlike line 1
          {"id":"b"                             | does not end
          {"id":"b"},                           | goes on after
          {id:"b"}                              | not valid JSON at column 2
          {"value":"v"}                         | has no id
          {"id":1.0}                            | a string or a whole number, not 1.0
          {"id":"a/b"}                          | has a /
          {"id":"a\\tb"}                        | control character
          {"id":"b","id":"c"}                   | id twice
          {"id":"b","prompt":"p"}               | no field 'prompt'
          {"id":"b","value":"\\ud800"}          | surrogate
          {"id":"b","value":"","valueBase64":""} | both
          {"id":"b","valueBase64":"?"}          | in Base64
          {"id":"b","delayMs":"5"}              | delayMs must be a whole number
          {"id":"b","maxAttempts":0}            | from 1 to 1000000, not 0
          """)
  void aBadLineIsNamed(String line, String cause) {
    assertThatThrownBy(() -> read("{\"id\":\"a\"}\r\n\r\n" + line))
        .hasMessageContainingAll(", line 3: ", cause);
  }

  @Test
  void otherFormatsAreNotTakenForIds() {
    assertThatThrownBy(() -> read("[{\"id\":1}]")).hasMessageContaining("JSON array");
    assertThatThrownBy(() -> read("\"a\"")).hasMessageContaining("in quotes");
    assertThatThrownBy(() -> read("a\n{\"id\":1}")).hasMessageContaining("unlike line 1");
    assertThatThrownBy(() -> read("a".repeat(511))).hasMessageContaining("longer than 510 bytes");
    assertThatThrownBy(() -> read("a".repeat(6 << 20))).hasMessageContaining("longer than 5 MiB");
  }

  @ParameterizedTest
  @CsvSource({"UTF-16, 1", "UTF-16LE, 1", "ISO-8859-1, 2"})
  void anotherEncodingIsRefused(Charset charset, int line) {
    assertThatThrownBy(() -> read("a\né\n".getBytes(charset)))
        .hasMessageContaining("line " + line + ": it is not UTF-8");
  }

  private List<Json> read(String text) throws IOException {
    return read(text.getBytes(UTF_8));
  }

  private List<Json> read(byte[] bytes) throws IOException {
    List<Json> tasks = new ArrayList<>();
    TaskLines.read(Files.write(file, bytes).toString(), "q", (task, line) -> tasks.add(task));
    return tasks;
  }
}
