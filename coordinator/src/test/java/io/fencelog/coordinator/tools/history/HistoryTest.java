package io.fencelog.coordinator.tools.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryTest {
  private final RecordedLog log = new RecordedLog(0);

  @BeforeEach
  void work() {
    log.askAs(
        "a", "alice", "acquire job holder=A ttlMs=1000 graceMs=1000", "acquire job2 holder=X");
    log.askAs("b", "alice", "write job key=k value=one token=1", "write job value=plain token=1");
    log.time += 1_500;
    log.askAs("c", "alice", "write job key=k value=two token=1");
    log.time += 1_500;
    log.askAs("d", "bob", "acquire job holder=B", "acquire job holder=C");
    log.askAs("e", "alice", "write job key=k value=stale token=1");
    log.askAs("f", "bob", "delete job key=k token=4");
    log.askAs("g", "boss", "revoke job reason=hung");
  }

  @Test
  void tellsWhoHeldAndWhoWrote() {
    assertThat(String.join("\n", changes(null, Moment.START, Moment.END)).replaceAll(" +", " "))
        .isEqualTo(
            """
            2030-01-31T12:00:00.000Z 1 GRANTED token=1 holder=A principal=alice (asserted)
            2030-01-31T12:00:00.000Z 2 WRITTEN key=k version=1 token=1 holder=A principal=alice (asserted) value=one
            2030-01-31T12:00:00.000Z 2 WRITTEN key="" version=1 token=1 holder=A principal=alice (asserted) value=plain
            2030-01-31T12:00:01.500Z 3 WRITTEN key=k version=2 token=1 holder=A principal=alice (asserted) value=two [in grace]
            2030-01-31T12:00:03.000Z 4 EXPIRED cause=EXPIRED token=1 holder=A principal=alice (asserted)
            2030-01-31T12:00:03.000Z 4 GRANTED token=4 holder=B principal=bob (asserted)
            2030-01-31T12:00:03.000Z 5 REFUSED command=WRITE code=STALE_TOKEN key=k token=1 holder=A principal=alice (asserted)
            2030-01-31T12:00:03.000Z 6 DELETED key=k version=3 token=4 holder=B principal=bob (asserted)
            2030-01-31T12:00:03.000Z 7 REVOKED cause=REVOKED token=4 holder=B reason=hung principal=bob actor=boss (asserted)\
            """);
  }

  @Test
  void tellsATasksLife() {
    runTask();
    List<String> lines = new ArrayList<>();
    new History(log, "q/1", null, Meter.NONE)
        .changes(
            Moment.START,
            Moment.END,
            fact -> lines.add(HistoryText.of(fact).substring(24).strip()));

    assertThat(String.join("\n", lines).replaceAll(" +", " "))
        .isEqualTo(
            """
            8 TASK_SUBMITTED delayMs=1 actor=boss (asserted)
            9 GRANTED token=9 holder=A attempt=1 principal=w (asserted)
            9 RELEASED cause=RELEASED token=9 holder=A coolDownMs=5000 reason=busy principal=w (asserted)
            10 COOL_DOWN_ENDED cause=REVOKED token=9 holder=A reason=now actor=boss (asserted)
            11 GRANTED token=11 holder=B attempt=2 principal=w (asserted)
            11 REFUSED command=COMMIT code=STALE_TOKEN token=9 holder=A principal=w (asserted)
            11 RELEASED cause=RELEASED token=11 holder=B reason=bad principal=w (asserted)
            11 TASK_FAILED cause=RELEASED token=11 holder=B attempt=2 reason=bad principal=w (asserted)
            12 TASK_RETRIED actor=boss (asserted)
            13 GRANTED token=13 holder=C attempt=1 principal=w (asserted)
            13 WRITTEN key=a version=1 token=13 holder=C principal=w (asserted) value=1 [in a commit]
            13 WRITTEN key=b version=1 token=13 holder=C principal=w (asserted) value=2 [ends a commit]
            13 TASK_FINISHED token=13 holder=C attempt=1 principal=w (asserted)
            13 RELEASED cause=RELEASED token=13 holder=C principal=w (asserted)
            14 PURGED actor=boss (asserted)
            14 DELETED key=a version=2 token=14 holder="(purge)" principal=boss (asserted)
            14 DELETED key=b version=2 token=14 holder="(purge)" principal=boss (asserted)\
            """);

    List<String> kinds = new ArrayList<>();
    new History(log, "q/1", "a", Meter.NONE)
        .changes(Moment.START, Moment.END, fact -> kinds.add(fact.get("kind").asText()));
    assertThat(kinds).containsExactly("REFUSED", "WRITTEN", "PURGED", "DELETED");
  }

  @Test
  void showsATaskAndItsCoolDownAsTheyWere() {
    runTask();
    List<String> lines = new ArrayList<>();
    new History(log, "q/1", null, Meter.NONE)
        .at(Moment.position(9), fact -> lines.add(HistoryText.of(fact)));

    assertThat(lines)
        .map(line -> line.substring(24).strip().replaceAll(" +", " "))
        .containsExactly(
            "9 LEASE state=HELD cause=RELEASED token=9 holder=\"(cool-down)\" remainingMs=5000",
            "9 TASK state=delayed cause=RELEASED holder=A attempts=1 maxAttempts=2 delayMs=5000 reason=busy value=v");
  }

  @Test
  void showsNoEntryOfAPurgeThatIsUnderWay() {
    long token = log.ask("acquire job holder=D");
    for (int key = 0; key < 12; key++) {
      log.ask("write job key=%s token=%s value=%s".formatted(key, token, "v".repeat(500_000)));
    }
    log.ask("release job token=" + token, "purge job");

    assertThat(at(Moment.END)).hasSize(1).first().asString().contains("HELD", "(purge)");
  }

  private void runTask() {
    log.askAs("h", "boss", "submit queue=q tasks=1:v|delayMs=1|maxAttempts=2");
    log.time += 1;
    log.askAs(
        "i",
        "w",
        "acquire_task queue=q holder=A",
        "release q/1 token=9 coolDownMs=5000 reason=busy");
    log.askAs("j", "boss", "revoke q/1 reason=now");
    log.askAs(
        "k",
        "w",
        "acquire_task queue=q holder=B",
        "commit q/1 token=9 then=finish",
        "release q/1 token=11 reason=bad");
    log.askAs("l", "boss", "retry q/1");
    log.askAs(
        "m",
        "w",
        "acquire_task queue=q holder=C",
        "commit q/1 token=13 changes=a:1,b:2 then=finish");
    log.askAs("n", "boss", "purge q/1");
  }

  @Test
  void narrowsByKeyPositionAndTime() {
    assertThat(changes("", Moment.START, Moment.END)).singleElement().asString().contains("plain");
    assertThat(changes("k", Moment.position(5), Moment.position(5)))
        .singleElement()
        .asString()
        .contains("STALE_TOKEN", "holder=A");
    assertThat(changes(null, moment("2030-01-31T12:00:01Z"), moment("2030-01-31T12:00:01.5Z")))
        .singleElement()
        .asString()
        .contains("value=two");
  }

  @Test
  void showsTheStateAsItWas() {
    assertThat(at(moment("2030-01-31T12:00:02Z")))
        .extracting(ObjectNode::toString)
        .containsExactly(
            """
            {"kind":"LEASE","resource":"job","position":3,"time":"2030-01-31T12:00:01.500Z","state":"GRACE","token":1,"holder":"A","principal":"alice","authenticated":false,"remainingMs":0}\
            """,
            """
            {"kind":"ENTRY","resource":"job","position":2,"key":"","version":1,"token":1,"value":"plain"}\
            """,
            """
            {"kind":"ENTRY","resource":"job","position":3,"key":"k","version":2,"token":1,"value":"two"}\
            """);
    assertThat(at(Moment.END)).hasSize(2).first().asString().contains("FREE", "REVOKED");
    assertThatThrownBy(() -> at(moment("2030-01-30"))).hasMessageContaining("begins later");
  }

  @Test
  void aValueCannotForgeALineOrSteerTheTerminal() {
    log.ask("acquire job holder=D");
    log.ask("write job key=z token=8 value=a\nb\u001b[2J\u009b" + (char) 0x202e + "x".repeat(100));

    assertThat(changes("z", Moment.START, Moment.END).get(0))
        .contains("value=\"a\\nb\\u001B[2J\\u009B\\u202Exxx")
        .endsWith("\"...");
  }

  @Test
  void csvHasAColumnForEveryField() {
    runTask();
    List<ObjectNode> facts = new ArrayList<>();
    for (String resource : List.of("job", "q/1")) {
      var history = new History(log, resource, null, Meter.NONE);
      history.changes(Moment.START, Moment.END, facts::add);
      history.at(Moment.position(9), facts::add);
    }

    assertThat(facts.stream().flatMap(ObjectNode::propertyStream).map(Map.Entry::getKey))
        .isSubsetOf(HistoryCsv.HEADER.split(",", -1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      value = {"a,\"b\";\"a,\"\"b\"\"\"", "=A1;\"'=A1\"", "-1+A1;\"'-1+A1\"", "-1.5;\"'-1.5\""})
  void aValueCannotForgeACellOrAFormula(String value, String cell) {
    log.ask("acquire job holder=D", "write job key=z token=8 value=" + value);
    List<String> rows = new ArrayList<>();
    new History(log, "job", "z", Meter.NONE)
        .changes(Moment.START, Moment.END, fact -> rows.add(HistoryCsv.of(fact)));

    assertThat(rows).singleElement().asString().endsWith(",\"z\",1,false,," + cell + ",");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2030-01-31",
        "2030-01-31T00:00Z",
        " 2030-01-31 00:00:00 UTC ",
        "2030-01-31t01:00:00.000+01:00",
        "2030-01-31 05:30:00 +0530",
        "2030-01-30 19:00:00-05"
      })
  void readsTimesAsPeopleTypeThem(String text) {
    assertThat(moment(text)).isEqualTo(Moment.time(Instant.parse("2030-01-31T00:00:00Z")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"2030-01-31T12:00", "01/02/2030", "2030-02-30", "-1", ""})
  void guessesNoZoneAndNoOrderOfFields(String text) {
    assertThat(Moment.parse(text)).isEmpty();
  }

  private static Moment moment(String text) {
    return Moment.parse(text).orElseThrow();
  }

  private List<String> changes(String key, Moment since, Moment until) {
    List<String> lines = new ArrayList<>();
    new History(log, "job", key, Meter.NONE)
        .changes(since, until, fact -> lines.add(HistoryText.of(fact)));
    return lines;
  }

  private List<ObjectNode> at(Moment moment) {
    List<ObjectNode> facts = new ArrayList<>();
    new History(log, "job", null, Meter.NONE).at(moment, facts::add);
    return facts;
  }
}
