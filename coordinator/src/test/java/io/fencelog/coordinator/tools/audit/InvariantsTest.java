package io.fencelog.coordinator.tools.audit;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.audit.invariants.Invariants;
import io.fencelog.coordinator.tools.audit.invariants.Violation;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each test takes an honest log, and changes it to what faulty rules would have made. */
class InvariantsTest extends PlantedFaults {
  @Test
  void shareNoCodeWithTheRules() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..rules..", "..replay..", "..coordinator.log..", "io.fencelog.state..")
        .check(new ClassFileImporter().importPackagesOf(Invariants.class));
  }

  @Test
  void aTokenThatDoesNotRise() {
    log.ask("acquire job holder=A", "release job token=1");
    event(log.ask("acquire job holder=B")).setToken(1L);

    assertBreaks(Promise.TOKENS_RISE, "job was granted under token 1, after 1");
  }

  @Test
  void aTokenThatIsNotItsPosition() {
    event(log.ask("acquire job holder=A")).setToken(99L);

    assertBreaks(Promise.TOKENS_RISE, "not its position");
  }

  @Test
  void aTokenBelowARestoredOne() {
    var restored = new RecordedLog(1_000);
    restored.ask("restore_token job token=900", "open");
    restored.ask("acquire job holder=A");
    restored.decisions.get(2).events().get(0).setToken(900L);

    assertThatThrownBy(() -> judge(restored)).hasMessageContaining("after 900");
  }

  @Test
  void aSecondHolder() {
    log.ask("acquire job holder=A");
    event(log.ask("acquire other holder=B")).setResource("job");

    assertBreaks(Promise.ONE_HOLDER, "while token 1 was live");
  }

  @Test
  void aGrantWithoutAnEvent() {
    decision(log.ask("acquire job holder=A")).events().clear();

    assertBreaks(Promise.ONE_HOLDER, "has no event");
  }

  @Test
  void aTransferWithoutAGrant() {
    log.ask("acquire job holder=A");
    decision(log.ask("transfer job holder=B")).events().clear();

    assertBreaks(Promise.ONE_HOLDER, "a grant of job that has no event");
  }

  @ParameterizedTest
  @ValueSource(strings = {"revoke y", "release y ticket=A", "release resources=x,y token=1"})
  void anEndThatIsOnlyAcknowledged(String end) {
    log.ask("acquire_all resources=x,y holder=A");
    decision(log.ask(end)).events().removeIf(event -> event.getResource().equals("y"));

    assertBreaks(Promise.ONE_HOLDER, "token 1 of y had ended, and it is still live");
  }

  @Test
  void aTicketThatLeavesAnotherLeaseOfItsTokenRaisesNoAlarm() throws Violation {
    log.ask("acquire x holder=A", "acquire y holder=B");
    long release = log.ask("release resources=x,y ticket=A");

    judge(log);
    assertThat(decision(release).events()).extracting(Event::getResource).containsExactly("x");
  }

  @Test
  void aSetThatIsGrantedInPart() {
    decision(log.ask("acquire_all resources=x,y holder=A")).events().remove(1);

    assertBreaks(Promise.ONE_HOLDER, "a grant of y that has no event");
  }

  @Test
  void aSetThatIsRenewedThoughAMemberIsLost() {
    log.ask("acquire_all resources=x,y holder=A", "revoke y");
    reword(log.ask("renew x token=1"), "", "renew resources=x,y token=1");

    assertBreaks(Promise.ONE_HOLDER, "token 1 of y was renewed after its end");
  }

  @Test
  void aChoiceFromOutsideTheList() {
    reword(log.ask("acquire_any resources=x holder=A"), "", "acquire_any resources=y holder=A");

    assertBreaks(Promise.ONE_HOLDER, "x was granted without being asked for");
  }

  @Test
  void aFinishedTaskThatIsTakenAgain() {
    log.ask("acquire x holder=A", "write x key=result value=v token=1", "release x token=1");
    String again = "acquire_any resources=x holder=B";
    reword(log.ask(again), "", again + " unlessKey=result");

    assertBreaks(Promise.ONCE, "x was taken as unfinished");
  }

  @Test
  void aTicketThatIsOnlyShownItsHandOverRaisesNoAlarm() throws Violation {
    log.ask("acquire x holder=A", "write x key=result value=v token=1");
    log.ask(
        "transfer x holder=B",
        "acquire_handed holder=B",
        "acquire_any resources=x holder=B unlessKey=result");

    judge(log);
    assertThat(decision(2).deliveries().get(0).reply().getOutcomes().get(2).getToken())
        .isEqualTo(2);
  }

  @Test
  void anEndOfAnotherLease() {
    log.ask("acquire job holder=A");
    event(log.ask("release job token=1")).setToken(7L);

    assertBreaks(Promise.ONE_HOLDER, "without being live");
  }

  @Test
  void aRenewalThatRevivesALease() {
    log.ask("acquire job holder=A", "release job token=1");
    log.ask("acquire job holder=B");
    long renewal = log.ask("renew job token=2");
    outcome(renewal).setToken(1L);

    assertBreaks(Promise.ONE_HOLDER, "renewed after its end");
  }

  @Test
  void aStaleWrite() {
    log.ask("acquire job holder=A", "release job token=1");
    log.ask("acquire job holder=B");
    long position = log.ask("write job value=x token=2");
    reword(position, "", "write job value=x token=1");

    assertBreaks(Promise.NO_STALE_WRITE, "came with token 1, and was published under 2");
    write(position).setToken(1L);
    assertBreaks(Promise.NO_STALE_WRITE, "under token 1, while the live token was 2");
  }

  @Test
  void aWriteAfterTheReleaseInTheSameRequest() {
    log.ask("acquire job holder=A");
    long position = log.ask("write job value=x token=1", "release job token=1");
    write(position).setIndex(1);
    event(position).setIndex(0);

    assertBreaks(Promise.NO_STALE_WRITE, "the live token was none");
  }

  @Test
  void aWriteAfterGrace() {
    Event grant = event(log.ask("acquire job holder=A"));
    log.time += 2_000;
    log.ask("write job value=x token=1");
    grant.setRemainingMs(1_000L);
    grant.setGraceMs(500L);
    outcome(1).setRemainingMs(1_000L);
    outcome(1).setGraceMs(500L);

    assertBreaks(Promise.NO_STALE_WRITE, "500 ms after the grace");
  }

  @Test
  void aWriteUnderAnotherPrincipalsLease() {
    log.ask("acquire job holder=A");
    long position = log.ask("write job value=x token=1");
    reword(position, "thief", "write job value=x token=1");
    write(position).setPrincipal("thief");

    assertBreaks(Promise.NO_STALE_WRITE, "by \"thief\"");
  }

  @Test
  void anExpiryBeforeWhatARenewalPromised() {
    log.ask("acquire job holder=A ttlMs=1000 graceMs=0");
    outcome(log.ask("renew job token=1")).setRemainingMs(2_500L);
    log.time += 2_000;
    log.ask("tick");

    assertBreaks(Promise.FULL_TERM, "500 ms early");
  }

  @Test
  void aSkippedVersion() {
    log.ask("acquire job holder=A");
    long position = log.ask("write job value=x token=1");
    write(position).setVersion(2L);
    outcome(position).setVersion(2L);

    assertBreaks(Promise.VERSIONS_COUNT, "from version 0 to 2");
  }

  @Test
  void anIgnoredExpectedVersion() {
    log.ask("acquire job holder=A", "write job value=x token=1");
    reword(log.ask("write job value=y token=1"), "", "write job value=y token=1 expectedVersion=0");

    assertBreaks(Promise.VERSIONS_COUNT, "expected 0");
  }

  @Test
  void aRetryThatWritesAgain() {
    log.ask("acquire job holder=A");
    log.askAs("same", "", "write job value=x token=1");
    LogRecord retry = log.commands.get((int) log.ask("write job value=x token=1"));
    log.commands.set(
        3, new LogRecord(3, log.time, "same".getBytes(UTF_8), Map.of(), retry.value()));

    assertBreaks(Promise.ONCE, "request same wrote again");
  }

  @Test
  void anAcknowledgedWriteThatIsChangedOrNotPublished() {
    long position = log.ask("acquire job holder=A", "write job value=x token=1");

    write(position).setValue(UTF_8.encode("y"));
    assertBreaks(Promise.ONCE, "not the one that was acknowledged");
    decision(position).writes().clear();
    assertBreaks(Promise.ONCE, "1 writes were acknowledged, and 0 published");
  }

  @Test
  void aWriteThatWasRefused() {
    log.ask("acquire job holder=A");
    outcome(log.ask("write job value=x token=1")).setKind(OutcomeKind.REFUSED);
    assertBreaks(Promise.ONCE, "a write to job was published, and not acknowledged");
  }

  @Test
  void aGrantDuringACoolDown() {
    log.ask("acquire job holder=A");
    long release = log.ask("release job token=1");
    log.time += 400;
    log.ask("acquire job holder=B");
    reword(release, "", "release job token=1 coolDownMs=1000");
    assertBreaks(Promise.NOT_EARLY, "job was granted with 600 ms of its cool-down left");

    reword(release, "", "release job token=1");
    event(release).setCoolDownMs(500L);
    assertBreaks(Promise.NOT_EARLY, "100 ms of its cool-down left");
  }

  @Test
  void aCoolDownThatNobodyCutShort() {
    log.ask("acquire job holder=A", "release job token=1 coolDownMs=1000");
    outcome(log.ask("revoke job")).setKind(OutcomeKind.REFUSED);
    assertBreaks(Promise.NOT_EARLY, "the cool-down of job ended without a revoke or transfer");
  }

  @Test
  void anOutputOutOfOrder() {
    Write write = write(log.ask("acquire job holder=A", "write job value=x token=1"));

    write.setPosition(0L);
    assertBreaks(Promise.LOG_ORDER, "claims position 0");
    write.setIndex(5);
    assertBreaks(Promise.LOG_ORDER, "output 1 is missing");
  }

  @Test
  void honestRulesRaiseNoAlarm() throws Violation {
    var random = new Random(11);
    List<Long> tokens = new ArrayList<>(List.of(1L));
    for (int i = 0; i < 20_000; i++) {
      log.time += random.nextInt(50) == 0 ? random.nextInt(20_000) - 5_000 : random.nextInt(200);
      tokens.add(i + 1L); // The token of a grant that this very request may make.
      String[] request = new String[1 + random.nextInt(4)];
      Arrays.setAll(request, unused -> command(random, tokens));
      String id = "r" + (random.nextInt(10) == 0 ? random.nextInt(i + 1) : i);
      long position = log.askAs(id, random.nextInt(20) == 0 ? "other" : "", request);
      if (decision(position).events().stream().noneMatch(e -> e.getKind() == EventKind.GRANTED)) {
        tokens.remove(tokens.size() - 1);
      }
    }

    judge(log);
    assertThat(log.writes).hasSizeGreaterThan(500);
    assertThat(
            log.decisions.stream()
                .flatMap(d -> d.events().stream())
                .map(Event::getCause)
                .distinct())
        .contains(
            Cause.EXPIRED, Cause.MAX_HOLD, Cause.UNCONFIRMED, Cause.REVOKED, Cause.TRANSFERRED);
  }

  private static String command(Random random, List<Long> tokens) {
    String name = " r" + random.nextInt(2);
    String token = " token=" + tokens.get(Math.max(0, tokens.size() - 1 - random.nextInt(3)));
    String ticket = " ticket=t" + (tokens.size() + random.nextInt(4));
    String terms =
        " holder=A ttlMs=%s graceMs=%s%s"
            .formatted(
                100 + random.nextInt(1_000),
                random.nextInt(3) * 150,
                random.nextInt(3) == 0 ? " maxHoldMs=" + (1 + random.nextInt(900)) : "");
    String list = " resources=" + List.of("r0,r1", "r1,r0", "r1").get(random.nextInt(3));
    return switch (random.nextInt(30)) {
      case 24, 25 -> "acquire_any" + list + terms + ticket + " unlessKey=";
      case 26 -> "acquire_all" + list + terms + ticket;
      case 27 -> "acquire_handed holder=A" + ticket;
      case 28 -> "renew" + list + token;
      case 29 -> "release" + list + (random.nextBoolean() ? token : ticket);
      case 0, 1, 2 -> "acquire" + name + terms + ticket;
      case 3 -> "acquire" + name + terms + ticket + " waitMs=20000";
      case 4, 5, 6 -> "renew" + name + token;
      case 7, 8 -> "renew" + name + ticket;
      case 9 -> "release" + name + (random.nextBoolean() ? token : ticket);
      case 10 -> random.nextBoolean() ? "revoke" + name : "transfer" + name + terms;
      case 11, 12 -> "delete" + name + token;
      case 13, 14 -> "write" + name + token + " value=v expectedVersion=0";
      case 15 -> "read" + name;
      default -> "write" + name + token + " value=v";
    };
  }
}
