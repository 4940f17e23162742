package io.fencelog.coordinator.server.http;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Runs the page's shell examples as one script, and expects what its {@code #>} lines show. */
class HttpDocsIT {
  /** Tokens, positions and times differ from run to run. Statuses and versions must not. */
  private static String steady(String line) {
    return line.replaceAll("(\"(token|position|remainingMs|appendTime)\":|token )\\d+", "$1N")
        .replaceAll("\"ticket\":\"[^\"]+\"", "\"ticket\":T");
  }

  @Test
  void theExamplesWorkAsWritten() throws IOException {
    Programs.require("curl");
    String script =
        Pattern.compile("(?s)```sh\n(.*?)```")
            .matcher(Files.readString(Path.of("../docs/http.md")))
            .results()
            .map(block -> block.group(1))
            .collect(joining());
    List<String> expected =
        script
            .lines()
            .filter(line -> line.startsWith("#> "))
            .map(line -> steady(line.substring(3)))
            .toList();
    assertThat(expected).anyMatch(line -> line.contains("STALE_TOKEN"));

    try (var service = TestService.start()) {
      var shell = new ProcessBuilder("sh", "-euc", script);
      shell.environment().put("FENCELOG_URL", service.url());
      try (Cli examples = Cli.start(shell)) {
        Cli.Result result = examples.awaitExit();
        assertThat(result.out().lines().map(HttpDocsIT::steady))
            .as(result.err())
            .isEqualTo(expected);
        assertThat(result.exit()).isZero();
      }
    }
  }
}
