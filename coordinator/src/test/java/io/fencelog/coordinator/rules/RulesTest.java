package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.MAX_TOKEN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.WireSchema;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is too long, or too much about numbers, to be told as a story. */
class RulesTest {
  private final MemoryLog log = MemoryLog.withGenesis();

  @Test
  void twentyDeadWaitersDelayALiveOneByTenSecondsInAll() {
    long token = log.ask("acquire job holder=A").getToken();
    for (int i = 0; i < 20; i++) {
      log.ask("acquire job waitMs=600000 holder=dead" + i);
      log.pass(10);
    }
    log.ask("acquire job waitMs=600000 holder=live");
    log.ask("release job token=" + token);

    log.pass(5_000);
    assertThat(log.ask("renew job ticket=live").getKind()).isEqualTo(OutcomeKind.QUEUED);
    log.pass(5_000);
    assertThat(log.ask("renew job ticket=live").getKind()).isEqualTo(OutcomeKind.RENEWED);
  }

  @Test
  void liveWaitersKeepTheirOrderThroughAnHourAndManyFailovers() {
    List<String> waiters = List.of("z", "a", "m");
    log.ask("acquire job holder=A");
    waiters.forEach(name -> log.ask("acquire job waitMs=9999999 holder=" + name));
    for (int second = 0; second < 3_600; second += 9) {
      log.pass(9_000);
      log.ask(
          "renew job ticket=m", "renew job ticket=a", "renew job ticket=z", "renew job ticket=A");
      if (second % 900 == 0) {
        log.failOver();
      }
    }

    String holder = "A";
    for (String next : waiters) {
      log.ask("release job ticket=" + holder);
      holder = log.ask("inspect job").getHolder();
      assertThat(holder).isEqualTo(next);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {Integer.MAX_VALUE, (1L << 32) - 1, MAX_TOKEN - 3})
  void tokensKeepTheirOrderAcrossTheLimitsOfNumbers(long offset) {
    log.nextOffset = offset;
    assertThat(log.ask("acquire job holder=A").getToken()).isEqualTo(offset);
    assertThat(log.ask("transfer job holder=B").getToken()).isEqualTo(offset + 1);
    assertThat(log.ask("write job value=x token=" + offset).getCode()).isEqualTo(Code.STALE_TOKEN);
    assertThat(log.ask("write job value=x token=" + (offset + 1)).getVersion()).isEqualTo(1);
  }

  @Test
  void noTokenIsIssuedPastTheHighest() {
    log.nextOffset = MAX_TOKEN + 1;
    assertThatThrownBy(() -> log.ask("acquire job holder=A"))
        .isInstanceOf(CannotDecideException.class);
  }

  @Test
  void aRecordIsNotAppliedTwice() {
    long token = log.ask("acquire job holder=A").getToken();
    log.nextOffset--;
    var release = List.of(Commands.parse("release job token=" + token));

    assertThat(log.request("other", "", release)).isEqualTo(Decision.NOTHING);
    assertThat(log.ask("inspect job").getHolder()).isEqualTo("A");
  }

  @Test
  void theFirstGenesisWinsAndNothingBeforeItCounts() {
    var fresh = new MemoryLog();
    var acquire = List.of(Commands.parse("acquire job holder=early"));
    assertThat(fresh.request("1", "", acquire)).isEqualTo(Decision.NOTHING);
    fresh.genesis(0, MemoryLog.settings());
    fresh.genesis(1_000_000, MemoryLog.settings());

    assertThat(fresh.ask("acquire job holder=A").getToken()).isEqualTo(3);
  }

  @Test
  void limitsChangeThroughTheLog() {
    Settings settings = MemoryLog.settings();
    Command configure = Commands.parse("configure");
    configure.setSettings(settings);
    settings.getLimits().setMaxWaiters(1);
    settings.getLimits().setDefaultTtlMs(5_000);
    assertThat(log.ask(configure).getKind()).isEqualTo(OutcomeKind.APPLIED);
    log.failOver();

    assertThat(log.ask("acquire job holder=A").getRemainingMs()).isEqualTo(5_000);
    log.ask("acquire job holder=B waitMs=1000");
    assertThat(log.ask("acquire job holder=C waitMs=1000").getCode()).isEqualTo(Code.QUEUE_FULL);

    settings.getLimits().setMaxValueBytes(1 << 20);
    assertThat(log.ask(configure).getMessage()).contains("maxValueBytes");
  }

  @Test
  void aRecordSettlesABoundedNumberOfLeasesInOrderOfDeadlineAndName() {
    List<String> names = IntStream.range(1_000, 2_000).mapToObj(i -> "job" + i).toList();
    List<Command> acquires = new ArrayList<>();
    names.forEach(
        name ->
            acquires.add(0, Commands.parse("acquire " + name + " holder=A ttlMs=100 graceMs=0")));
    log.ask(acquires);
    log.brokerTime += 100;

    List<Decision> ticks = log.pass(0);

    assertThat(ticks.get(0).events()).as("fixed by rule version 1").hasSize(64 + 1);
    assertThat(ticks.stream().flatMap(tick -> tick.events().stream()))
        .allMatch(event -> event.getKind() == EventKind.EXPIRED)
        .extracting(Event::getResource)
        .isEqualTo(names);
    assertThat(log.rules().nextDueInMs()).isEmpty();
  }

  @Test
  void noReplyOrRowOutgrowsAKafkaRecord() {
    String name = "n".repeat(512);
    long token = log.ask("acquire " + name + " holder=" + name).getToken();
    log.ask("write " + name + " token=" + token + " value=" + "v".repeat(300_000));
    List<Command> commands =
        new ArrayList<>(Collections.nCopies(4, Commands.parse("read " + name)));
    commands.addAll(Collections.nCopies(996, Commands.parse("inspect " + name)));

    Reply reply = log.request("big", "", commands).deliveries().get(0).reply();

    assertThat(WireSchema.REPLY.codec().encode(reply).length).isLessThan(1_000_000);
    assertThat(reply.getOutcomes().subList(0, 5))
        .extracting(Outcome::getCode)
        .containsExactly(null, Code.TRY_AGAIN, Code.TRY_AGAIN, Code.TRY_AGAIN, null);
  }

  @Test
  void theStateStopsGrowingOnceTheRetryWindowIsFull() {
    int perWindow = 900;
    for (int i = 0; i < 10 * perWindow; i++) {
      log.brokerTime += 1_000;
      log.ask("read job");
      if (i % 1_000 == 0) {
        log.failOver();
      }
    }
    assertThat(log.store.size()).isBetween(perWindow, 5 * perWindow / 2);
  }

  @Test
  void repliesAndLaterNoticesGoWhereTheHeadersSay() {
    Map<String, byte[]> headers =
        Map.of(
            "fencelog.reply.partition",
            "7".getBytes(UTF_8),
            "fencelog.reply.key",
            "me".getBytes(UTF_8));
    byte[] acquire = MemoryLog.framed("", List.of(Commands.parse("acquire job holder=A")));

    var reply = log.append("id".getBytes(UTF_8), headers, acquire).deliveries().get(0);
    var notice = log.request("r", "", List.of(Commands.parse("revoke job"))).deliveries().get(1);

    assertThat(reply.reply().getRequestId()).isEqualTo("id");
    assertThat(reply.address().getPartition()).isEqualTo(7);
    assertThat(reply.address().getKey().array()).asString(UTF_8).isEqualTo("me");
    assertThat(notice.address()).isEqualTo(reply.address());
  }
}
