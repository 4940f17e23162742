package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.client.internal.http.JsonText;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class JsonTest {
  @Test
  void whatATerminalWouldObeyIsEscapedAndReadsBackTheSame() throws IOException {
    String value = "é\u001b\\\u009b\u202e2J";

    String printed = new Json().with("value", value).toString();

    assertThat(printed).isEqualTo("{\"value\":\"é\\u001B\\\\\\u009B\\u202E2J\"}");
    assertThat(JsonText.parse(printed.getBytes(UTF_8))).containsEntry("value", value);
  }
}
