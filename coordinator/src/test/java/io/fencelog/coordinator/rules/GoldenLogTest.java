package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A log that users have stored must replay to the same decisions in every later release. Each line
 * of a golden file is a record as it was on the wire, with what was decided. A released file is
 * never changed: new behaviour needs a new rule version, and a new file.
 */
class GoldenLogTest {
  /** Leaves nulls out, so that a schema may gain an optional field. */
  static final ObjectMapper JSON =
      JsonMapper.builder().disable(JsonNodeFeature.READ_NULL_PROPERTIES).build();

  @ParameterizedTest
  @ValueSource(strings = {"rules-1.jsonl", "rules-2.jsonl", "rules-2-edges.jsonl.gz"})
  void replaysToTheSameDecisions(String file) throws IOException {
    List<String> lines = lines(Path.of("src/test/resources/golden", file));
    var rules = new Rules(new MemoryStore());

    assertThat(lines).hasSizeGreaterThan(100);
    for (String line : lines) {
      JsonNode golden = JSON.readTree(line);
      LogRecord record = JSON.treeToValue(golden.get("record"), LogRecord.class);
      assertThat(describe(rules.apply(record)))
          .as("offset %d", record.offset())
          .isEqualTo(golden.get("decided"));
    }
  }

  private static List<String> lines(Path file) throws IOException {
    try (InputStream stored = Files.newInputStream(file);
        InputStream text = file.toString().endsWith(".gz") ? new GZIPInputStream(stored) : stored) {
      return new String(text.readAllBytes(), UTF_8).lines().toList();
    }
  }

  static JsonNode describe(Decision decision) throws IOException {
    List<Object> outputs = new ArrayList<>();
    for (var delivery : decision.deliveries()) {
      outputs.add(delivery.address());
      outputs.add(delivery.reply());
    }
    outputs.addAll(decision.events());
    outputs.addAll(decision.writes());
    return JSON.readTree(outputs.toString());
  }
}
