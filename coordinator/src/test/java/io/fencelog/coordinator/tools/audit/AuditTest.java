package io.fencelog.coordinator.tools.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.avro.Request;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuditTest {
  private final RecordedLog log = new RecordedLog(0);

  @BeforeEach
  void work() {
    log.ask("acquire job holder=A ttlMs=1000");
    log.ask("write job value=first token=1");
    log.time += 1_500;
    log.ask(
        "write job value=second token=1", "release job token=1", "write job value=late token=1");
  }

  @Test
  void saysWhatItCovered() {
    assertThat(audit(true))
        .contains(
            "Replayed 4 records of fencelog.commands: 2 writes and 4 events match.",
            "positions 0 to 3, from 2030-01-31T12:00:00Z to 2030-01-31T12:00:01.500Z",
            "5 commands, 1 grants, 2 writes accepted (1 in grace), 1 refused for their token");
  }

  @Test
  void countsNeitherARetryNorAMalformedRecordAsACommand() {
    log.askAs("r2", "", "write job value=first token=1");
    log.append(new LogRecord(5, log.time, "junk".getBytes(UTF_8), Map.of(), new byte[] {1}));

    assertThat(audit(true)).contains(" 5 commands,", " 1 malformed records");
  }

  @Test
  void countsTasksCommitsAndPurges() {
    assertThat(audit(true)).doesNotContain("Commits:", "Tasks:", "Purged:");

    log.ask(
        "submit queue=q tasks=1,2|maxAttempts=1",
        "acquire_task queue=q holder=B",
        "acquire_task queue=q holder=C");
    log.ask("commit q/1 token=4 changes=a:1,b:2,c:3 queue=q tasks=3 then=finish", "revoke q/2");
    log.ask("commit q/2 token=4 then=finish", "retry q/2", "purge prefix=q/");
    assertThat(audit(true))
        .contains(
            "8 writes and",
            "3 grants, 5 writes accepted (1 in grace), 2 refused for their token",
            "Commits:  1 accepted",
            "Tasks:    3 submitted, 2 grants, 1 finished, 1 failed, 1 retried",
            "Purged:   1 resources, with 3 entries");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rules-1.jsonl", "rules-2.jsonl"})
  void passesOverEveryStory(String file) throws IOException {
    var json = new ObjectMapper();
    List<String> lines = Files.readAllLines(Path.of("src/test/resources/golden", file));
    var golden = new RecordedLog(1_000_000, RuleVersion.V1);
    for (String line : lines.subList(1, lines.size())) {
      golden.append(json.treeToValue(json.readTree(line).get("record"), LogRecord.class));
    }

    Report report = Audit.run(golden, List.of(), Meter.NONE);
    assertThat(report.passed()).as(report.toString()).isTrue();
    assertThat(report.lines().get(0)).startsWith("Replayed " + lines.size() + " records");
  }

  @Test
  void comparesOutputsOfBothRuleVersionsEvenIfRetentionEndsPastTheSwitch() {
    var both = new RecordedLog(0, RuleVersion.V1);
    both.ask("acquire job holder=A", "write job value=old token=1");
    both.switchToNewest();
    both.ask("commit job token=1 changes=k:new queue=q tasks=1");
    assertThat(both.writes).map(write -> Framing.schemaId(write.value())).containsExactly(4, 2004);
    assertThat(both.events).map(event -> Framing.schemaId(event.value())).containsExactly(3, 2003);
    assertThat(both.writes)
        .map(write -> Topic.WRITES.positionIn(write.value()).orElseThrow())
        .containsExactly(1L, 3L);
    assertThat(Audit.run(both, List.of(), Meter.NONE).passed()).isTrue();

    both.delete(Topic.WRITES, 0, 1);
    both.delete(Topic.EVENTS, 0, 1);
    Report report = Audit.run(both, List.of(), Meter.NONE);
    assertThat(report.passed()).as(report.toString()).isTrue();
    assertThat(report.lines().get(0)).contains("1 writes and 1 events match");
  }

  @Test
  void readsARequestWhoseSchemaIsAUnionOfOne() {
    byte[] text = ("[" + WireSchema.REQUEST.text() + "]").getBytes(UTF_8);
    byte[] body =
        WireSchema.REQUEST
            .codec()
            .encode(new Request(List.of(Commands.parse("acquire other holder=B")), "", false));
    byte[] value =
        ByteBuffer.allocate(6 + body.length)
            .put((byte) 0)
            .putInt(9)
            .put((byte) 0)
            .put(body)
            .array();
    log.append(
        new LogRecord(
            4,
            log.time,
            "odd".getBytes(UTF_8),
            Map.of(Protocol.SCHEMA_HEADER_PREFIX + 9, text),
            value));

    assertThat(audit(true)).contains("2 grants");
  }

  /** The rules bind it, since a writer's defaults play no part in reading. */
  @Test
  void readsARequestWhoseSchemaHasAnInvalidDefault() {
    String text = WireSchema.REQUEST.text().replaceFirst("\"default\": *false", "\"default\": 7");
    assertThatThrownBy(() -> new Schema.Parser().parse(text)).hasMessageContaining("default");
    var request = new Request(List.of(Commands.parse("acquire other holder=B")), "", false);
    log.append(
        new LogRecord(
            4,
            log.time,
            "odd".getBytes(UTF_8),
            Map.of(Protocol.SCHEMA_HEADER_PREFIX + 9, text.getBytes(UTF_8)),
            WireSchema.REQUEST.codec().frame(9, request)));

    assertThat(audit(true)).contains("2 grants");
  }

  @Test
  void findsAMissingOutput() {
    log.writes.remove(1);
    assertThat(audit(false)).contains("fencelog.writes lacks a record", "second");

    log.committed = 2;
    assertThat(audit(true)).contains("yet to commit the last 1 outputs");

    log.events.remove(0);
    assertThat(audit(false)).contains("fencelog.events differs at offset 1", "GRANTED");
  }

  @Test
  void saysWhatRetentionDeletedAndComparesTheRest() {
    log.ask("acquire more holder=B", "write more value=a token=4", "write more value=b token=4");
    log.delete(Topic.WRITES, 0, 3);
    log.delete(Topic.EVENTS, 0, 5);

    assertThat(audit(true))
        .contains(
            "1 writes and 0 events match",
            "Missing:  3 records of fencelog.writes, at positions 2 to 4, were deleted",
            "Missing:  5 records of fencelog.events, at positions 1 to 4, were deleted");
  }

  /** The first that is left, one in the middle, and the last. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void findsARecordDeletedBesideRetention(int index) {
    log.delete(Topic.EVENTS, 0, 1);
    log.events.remove(index);

    assertThat(audit(false)).contains("FAILED: fencelog.events");
  }

  @Test
  void findsARecordAlteredRightAfterAGap() {
    log.delete(Topic.WRITES, 0, 1);
    byte[] value = log.writes.get(0).value();
    value[value.length - 1] ^= 1;

    assertThat(audit(false)).contains("fencelog.writes differs at offset 1");
  }

  @Test
  void aGapExcusesNothingOutsideItAndNoMoreThanItHadRoomFor() {
    log.delete(Topic.EVENTS, 1, 2);
    log.delete(Topic.WRITES, 0, 2);
    assertThat(audit(true)).contains("1 records of fencelog.events");

    log.ask("acquire more holder=B", "write more value=lost token=4");
    log.writes.clear();
    assertThat(audit(false)).contains("fencelog.writes lacks a record", "lost");

    log.events.remove(0);
    log.events.remove(0);
    assertThat(audit(false)).contains("fencelog.events differs");
  }

  @Test
  void findsAnExtraOutput() {
    log.events.add(log.events.get(0));

    assertThat(audit(false)).contains("fencelog.events has an extra record");
  }

  @Test
  void findsAnOutputWithOneByteAltered() {
    byte[] value = log.writes.get(0).value();
    value[value.length - 1] ^= 1;

    assertThat(audit(false)).contains("fencelog.writes differs at offset 0");
  }

  @Test
  void findsReorderedOutputs() {
    Collections.swap(log.writes, 0, 1);

    assertThat(audit(false)).contains("fencelog.writes differs", "first", "second");
  }

  @Test
  void findsALogShorterThanWhatWasDecided() {
    log.ask("renew job token=1", "read job");
    log.commands.remove(4);

    assertThat(audit(false))
        .contains("the log ends at offset 3, and a coordinator has decided offset 4");
  }

  @Test
  void anEarlierChainHoldsForALongerLogAndNotForARewrittenOrShorterOne() {
    Link earlier = chain();
    log.ask("read job");
    Link later = chain();
    assertThat(audit(true, later, earlier)).contains("unchanged through offset 3");

    log.commands.remove(4);
    log.committed = 3;
    assertThat(audit(false, later)).contains("the earlier audit saw it reach 4");

    // No output depends on a request's id, so only the chain can tell.
    log.commands.get(1).key()[0] = 'x';
    audit(true);
    assertThat(audit(false, earlier)).contains("up to offset 3 is not what the earlier audit saw");
  }

  @Test
  void theChainIsTheDocumentedFormula() throws Difference {
    var chain = new HashChain(List.of());
    chain.add(new LogRecord(5, 1_000, null, Map.of("h", new byte[] {'v'}), new byte[] {'a', 'b'}));

    assertThat(chain.last())
        .hasToString("5:cfd08644a037cf028aac85a5651acd3a5b3f4f0f390b2b06ab58eb42e045ac25");
  }

  private Link chain() {
    return Link.parse(audit(true).replaceFirst("(?s).*Chain: +(\\S+).*", "$1"));
  }

  private String audit(boolean passes, Link... earlier) {
    Report report = Audit.run(log, List.of(earlier), Meter.NONE);
    String text = String.join("\n", report.lines());
    assertThat(report.passed()).as(text).isEqualTo(passes);
    return text;
  }
}
