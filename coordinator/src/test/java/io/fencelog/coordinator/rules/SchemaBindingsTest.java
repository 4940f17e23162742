package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.WireSchema;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SchemaBindingsTest {
  /** A client's own schema, with only the fields that it needs, in another order. */
  static final String SMALL =
      """
      {"type": "record", "name": "Request", "namespace": "io.fencelog.avro", "fields": [
        {"name": "commands", "type": {"type": "array", "items":
          {"type": "record", "name": "Command", "fields": [
            {"name": "resource", "type": "string"},
            {"name": "kind", "type": {"type": "enum", "name": "CommandKind", "symbols": ["INSPECT"]}}
          ]}}}]}
      """;

  /** INSPECT of "x" in that schema, under id 9. */
  static final byte[] INSPECT = HexFormat.of().parseHex("0000000009" + "0202780000");

  private final MemoryLog log = MemoryLog.withGenesis();

  @Test
  void anUnboundIdIsRefusedWithoutBeingRememberedAndWorksOnceBound() {
    Decision unknown = log.append("id".getBytes(UTF_8), Map.of(), INSPECT);
    assertThat(outcome(unknown).getCode()).isEqualTo(Code.UNKNOWN_SCHEMA);
    assertThat(unknown.unknownSchemaId()).hasValue(9);

    assertThat(bind(9, SMALL).getKind()).isEqualTo(OutcomeKind.APPLIED);
    log.failOver();

    assertThat(outcome(log.append("id".getBytes(UTF_8), Map.of(), INSPECT)).getKind())
        .isEqualTo(OutcomeKind.INSPECTED);
  }

  @Test
  void aRequestMayBringItsOwnSchema() {
    var header = Map.of("fencelog.schema.9", SMALL.getBytes(UTF_8));
    assertThat(outcome(log.append("id".getBytes(UTF_8), header, INSPECT)).getKind())
        .isEqualTo(OutcomeKind.INSPECTED);
  }

  @Test
  void anIdKeepsItsMeaning() {
    assertThat(
            bind(1, WireSchema.REQUEST.at(V1).text().replace("At least one", "One or more"))
                .getKind())
        .isEqualTo(OutcomeKind.APPLIED);
    assertThat(bind(1, SMALL).getMessage()).contains("bound to another schema");
  }

  static Stream<Arguments> misfits() {
    String resource = "{\"name\": \"resource\", \"type\": \"string\"}";
    return Stream.of(
        Arguments.of(SMALL.replace("resource", "onlyIf"), "commands.onlyIf is unknown"),
        Arguments.of(SMALL.replace("resource", "token"), "commands.token has another type"),
        Arguments.of(SMALL.replace("INSPECT", "STEAL"), "kind has an unknown symbol"),
        Arguments.of(SMALL.replaceAll(",\\s+\\{\"name\": \"kind.*", ""), "kind is missing"),
        Arguments.of(
            SMALL.replace(resource, "{\"name\": \"genesis\", \"type\": [\"null\", \"Command\"]}"),
            "genesis has another type"),
        Arguments.of("{", "not an Avro schema"),
        Arguments.of("[".repeat(30_000), "not an Avro schema"),
        Arguments.of(" ".repeat(70_000) + SMALL, "longer than"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("misfits")
  void aSchemaThatTheRulesCouldMisreadIsNotBound(String schema, String reason) {
    Outcome refusal = bind(9, schema);

    assertThat(refusal.getCode()).isEqualTo(Code.SCHEMA_REFUSED);
    assertThat(refusal.getMessage()).contains(reason);
    assertThat(log.append("id".getBytes(UTF_8), Map.of(), INSPECT).unknownSchemaId()).hasValue(9);
  }

  @Test
  void aHelloGetsTheShippedSchemas() {
    Decision hello = log.append("id".getBytes(UTF_8), Map.of("fencelog.hello", new byte[0]), null);

    assertThat(hello.deliveries().get(0).schemas())
        .containsOnlyKeys(1, 2, 3, 4, 2001, 2002, 2003, 2004)
        .containsEntry(1, WireSchema.REQUEST.at(V1).text())
        .containsEntry(2001, WireSchema.REQUEST.text())
        .containsEntry(4, WireSchema.WRITE.at(V1).text());
    assertThat(hello.events()).isEmpty();
  }

  private Outcome bind(int id, String schema) {
    return outcome(
        log.append(
            ("bind" + log.nextOffset).getBytes(UTF_8),
            Map.of("fencelog.schema." + id, schema.getBytes(UTF_8)),
            MemoryLog.framed("", List.of(Commands.parse("tick")))));
  }

  private static Outcome outcome(Decision decision) {
    return decision.deliveries().get(0).reply().getOutcomes().get(0);
  }
}
