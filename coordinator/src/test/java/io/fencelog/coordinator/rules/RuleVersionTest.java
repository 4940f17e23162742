package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V1;
import static io.fencelog.schemas.RuleVersion.V2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.WireSchema;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a log moves from one rule version to the next, and what differs between them. */
class RuleVersionTest {
  private static final byte[] ID = "id".getBytes(UTF_8);

  private final MemoryLog log = MemoryLog.at(V1);

  @Test
  void version1BindsNoSchemaThatTheFirstReleaseWouldRefuse() {
    byte[] keyed = MemoryLog.framed("", List.of(Commands.parse("read job idempotencyKey=k")));
    var offer = Map.of("fencelog.schema.2001", WireSchema.REQUEST.text().getBytes(UTF_8));

    assertThat(outcome(log.append(ID, offer, keyed)).getCode()).isEqualTo(Code.SCHEMA_REFUSED);
    log.switchTo(MemoryLog.settings(V2));
    log.failOver();
    assertThat(outcome(log.append(ID, offer, keyed)).getCode()).isEqualTo(Code.NOT_FOUND);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 99})
  void withoutTheMarkAChangeOfVersionIsRefusedAndTheLogGoesOn(int version) {
    Settings settings = MemoryLog.settings(V1);
    settings.setRuleVersion(version);

    assertThat(outcome(log.append(ID, Map.of(), MemoryLog.configure(settings))).getMessage())
        .contains("fencelog configure --rule-version");
    assertThat(version()).isEqualTo(1);
    assertThat(log.ask("acquire job holder=A").getKind()).isEqualTo(OutcomeKind.GRANTED);
  }

  @Test
  void withTheMarkAnUnknownVersionStopsTheRules() {
    Settings settings = MemoryLog.settings();
    settings.setRuleVersion(99);

    assertThatThrownBy(() -> log.switchTo(settings)).hasMessageContaining("upgrade Fencelog");
    assertThatThrownBy(() -> new MemoryLog().genesis(0, settings))
        .isInstanceOf(CannotDecideException.class);
  }

  @Test
  void aSwitchThatLacksASchemaChangesNothing() {
    Settings settings = MemoryLog.settings(V2);
    Map<String, byte[]> headers = MemoryLog.entering(settings);
    headers.remove("fencelog.schema.2002");

    assertThat(outcome(log.append(ID, headers, MemoryLog.configure(settings))).getCode())
        .isEqualTo(Code.SCHEMA_REFUSED);
    log.failOver();
    assertThat(version()).isEqualTo(1);
    assertThat(State.in(log.store).bindings().get("2001")).isNull();
  }

  @Test
  void thereIsNoStepDown() {
    log.switchTo(MemoryLog.settings(V2));

    assertThat(outcome(log.switchTo(MemoryLog.settings(V1))).getMessage())
        .contains("cannot go down");
    assertThat(version()).isEqualTo(2);
  }

  @Test
  void aReplyIsInTheOldestSchemaThatCanExpressIt() {
    log.switchTo(MemoryLog.settings(V2));
    log.failOver();
    var keyed = List.of(Commands.parse("acquire job holder=A idempotencyKey=k"));

    assertThat(Framing.schemaId(log.rules().frame(reply(log.request("1", "", keyed)))))
        .isEqualTo(2);
    assertThat(Framing.schemaId(log.rules().frame(reply(log.request("2", "", keyed)))))
        .isEqualTo(2002);
    assertThat(reply(log.request("2", "", keyed)).getOutcomes().get(0).getFirstPosition())
        .isEqualTo(2);
  }

  @Test
  void leasesFromBeforeTheSwitchCountTowardTheQuota() {
    log.ask("acquire a holder=A", "acquire a holder=B waitMs=9000");
    log.switchTo(MemoryLog.settings(V2));
    new Narrator(log).tell("quotas 2 2");

    assertThat(log.ask("acquire b holder=C").getCode()).isEqualTo(Code.QUEUE_FULL);
  }

  @Test
  void anOfferHasItsTermsFromVersion2() {
    assertThat(offer("a").getTtlMs()).isNull();
    log.switchTo(MemoryLog.settings(V2));
    assertThat(offer("b"))
        .extracting(Outcome::getRemainingMs, Outcome::getTtlMs, Outcome::getGraceMs)
        .containsExactly(700L, 5_000L, 100L);
  }

  private Outcome offer(String resource) {
    log.ask(
        "acquire " + resource + " holder=A",
        "acquire " + resource + " holder=B waitMs=9 ttlMs=5000 graceMs=100 maxHoldMs=700");
    var release = List.of(Commands.parse("release " + resource + " ticket=A"));
    return log.request(resource, "", release).deliveries().get(1).reply().getOutcomes().get(0);
  }

  @Test
  void version1DropsAllLapsedWaitersInOneStep() {
    assertThat(noticesPerStepWhenAQueueLapses()).containsExactly(2_000);
  }

  @Test
  void version2DropsABoundedNumberAndLetsNobodyPassThoseThatAreLeft() {
    log.switchTo(MemoryLog.settings(V2));

    assertThat(noticesPerStepWhenAQueueLapses())
        .containsExactly(257, 257, 257, 257, 257, 257, 257, 201);

    fillQueue();
    log.ask("acquire job holder=last waitMs=9000");
    log.brokerTime += 1_000;
    log.ask("revoke job");
    assertThat(log.ask("acquire job holder=newcomer").getKind()).isEqualTo(OutcomeKind.REFUSED);
    log.pass(0);
    assertThat(log.ask("inspect job").getHolder()).isEqualTo("last");
  }

  private List<Integer> noticesPerStepWhenAQueueLapses() {
    log.ask("acquire job holder=A");
    fillQueue();
    return log.pass(1_000).stream().map(tick -> tick.deliveries().size()).toList();
  }

  private void fillQueue() {
    for (int request = 0; request < 2; request++) {
      String waiter = "acquire job waitMs=1000 holder=w" + log.nextOffset + "-";
      log.ask(IntStream.range(0, 1_000).mapToObj(i -> Commands.parse(waiter + i)).toList());
    }
  }

  private int version() {
    return log.rules().genesis().orElseThrow().getSettings().getRuleVersion();
  }

  private static Reply reply(Decision decision) {
    return decision.deliveries().get(0).reply();
  }

  private static Outcome outcome(Decision decision) {
    return reply(decision).getOutcomes().get(0);
  }
}
