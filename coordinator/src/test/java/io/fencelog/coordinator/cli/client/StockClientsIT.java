package io.fencelog.coordinator.cli.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Clients that share no code with Fencelog, and the examples in docs/protocol.md. */
class StockClientsIT {
  private static final Path STOCK = Path.of("src", "test", "stock").toAbsolutePath();

  @Test
  void confluentsPythonClientTakesPartAndOthersReadWhatItWrote(@TempDir Path folder)
      throws IOException {
    Programs.require("kcat");
    Programs.require("node");
    Programs.require(
        Files.exists(STOCK.resolve(".venv")) && Files.exists(STOCK.resolve("node_modules")),
        "Confluent's serdes are not installed: run .ci/setup.d/stock-clients");
    Files.writeString(folder.resolve("example.py"), Shell.examples("protocol.md", "python").get(0));
    try (var service = TestService.start();
        var shell = new Shell(folder, service.url())) {
      shell
          .with("STOCK", STOCK.toString())
          .with("KAFKA", TestKafka.bootstrapServers())
          .with("NAMESPACE", service.cluster().namespace().name())
          .with("REGISTRY", service.url() + "/registry");

      assertThat(shell.output("\"$STOCK/.venv/bin/python\" example.py"))
          .isEqualTo(Shell.examples("protocol.md", "text").get(0));
      assertThat(shell.output(Shell.examples("protocol.md", "sh").get(0)))
          .matches("(reports/daily\t 0 ?\\d+\n){2}");
      assertThat(decodeWithNode(shell, "writes"))
          .satisfiesExactly(
              first ->
                  assertThat(first)
                      .contains("\"holder\":\"alice\"", "\"value\":\"draft\"", "\"version\":1"),
              second ->
                  assertThat(second)
                      .contains("\"holder\":\"bob\"", "\"value\":\"final\"", "\"version\":2"));
      assertThat(decodeWithNode(shell, "events"))
          .anyMatch(event -> event.contains("\"code\":\"STALE_TOKEN\""));
    }
  }

  private static List<String> decodeWithNode(Shell shell, String topic) {
    String script =
        """
        kcat -C -e -q -b "$KAFKA" -t "$NAMESPACE.$TOPIC" -f %R%s |
          node "$STOCK/decode.js" "$REGISTRY" "$NAMESPACE.$TOPIC"
        """;
    return shell.with("TOPIC", topic).output(script).lines().toList();
  }
}
