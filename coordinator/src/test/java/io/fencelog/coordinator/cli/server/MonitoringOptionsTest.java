package io.fencelog.coordinator.cli.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.cli.Exit;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MonitoringOptionsTest {
  @TempDir Path folder;

  /** The key file is missing, so no server starts. */
  private Cli.Result dev(Map<String, String> environment) {
    try (Cli cli = Cli.start(environment, "dev", "--keys=" + folder.resolve("no \"keys\""))) {
      return cli.awaitExit();
    }
  }

  @Test
  void theReasonForStoppingIsJsonToo() {
    Cli.Result result = dev(Map.of("FENCELOG_LOG_FORMAT", " JSON\r", "FENCELOG_WEBHOOK", ""));

    assertThat(result.exit()).isEqualTo(Exit.FAILED);
    assertThat(result.err()).hasLineCount(1);
    JsonNode line = Http.parse(result.err());
    assertThat(line.path("level").asText()).isEqualTo("ERROR");
    assertThat(line.path("message").asText()).contains("no \"keys\"");
  }

  @Test
  void anUnknownFormatIsRefused() {
    Cli.Result result = dev(Map.of("FENCELOG_LOG_FORMAT", "xml"));

    assertThat(result.exit()).isEqualTo(Exit.USAGE);
    assertThat(result.err()).contains("FENCELOG_LOG_FORMAT is text or json, not 'xml'");
  }

  @Test
  void aMistypedWebhookIsNamedButNotQuoted() {
    Cli.Result result = dev(Map.of("FENCELOG_WEBHOOK", "hooks.example/s3cret"));

    assertThat(result.exit()).isEqualTo(Exit.USAGE);
    assertThat(result.err())
        .contains("FENCELOG_WEBHOOK must start with http")
        .doesNotContain("s3cret");
  }
}
