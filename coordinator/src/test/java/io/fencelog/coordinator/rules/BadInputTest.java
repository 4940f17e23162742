package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.WireSchema;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BadInputTest {
  private static final byte[] ID = "id".getBytes(UTF_8);
  private static final byte[] ACQUIRE =
      MemoryLog.framed("", List.of(Commands.parse("acquire job holder=bad")));

  private final MemoryLog log = MemoryLog.withGenesis();

  @AfterEach
  void theNextCommandWorks() {
    assertThat(log.ask("acquire job holder=good").getKind()).isEqualTo(OutcomeKind.GRANTED);
  }

  @ParameterizedTest
  @CsvSource({
    ", MALFORMED, no value",
    "'', MALFORMED, no value",
    "7b7d, MALFORMED, zero byte",
    "0000000063, UNKNOWN_SCHEMA, schema id 99",
    "000000000202, MALFORMED, not a request's schema",
    "0000000001feffffffffffffff7f, MALFORMED, more than 10000 items",
    "0000000001020002feffffff07, MALFORMED, shorter than it declares",
    "00000000010200020201, MALFORMED, shorter than it declares",
    "000000000102000202ff, MALFORMED, not valid UTF-8",
    "0000000001027e, MALFORMED, does not match its schema",
    "0000000001000000, INVALID, no commands",
    "000000000100000000, MALFORMED, goes on after",
  })
  void anUnreadableValueIsRefusedAndReported(String hex, Code code, String message) {
    assertRefused(
        log.append(ID, Map.of(), hex == null ? null : HexFormat.of().parseHex(hex)), code, message);
  }

  @Test
  void everyTruncationIsMalformed() {
    for (int length = 0; length < ACQUIRE.length; length++) {
      assertRefused(log.append(ID, Map.of(), Arrays.copyOf(ACQUIRE, length)), Code.MALFORMED, "");
    }
  }

  @Test
  void aBadEnvelopeIsRefused() {
    assertRefused(log.append(new byte[] {0, 1}, Map.of(), ACQUIRE), Code.MALFORMED, "key");
    assertRefused(
        log.append(ID, Map.of("fencelog.reply.partition", "-1".getBytes(UTF_8)), ACQUIRE),
        Code.MALFORMED,
        "decimal");
    assertThat(log.append(null, Map.of(), ACQUIRE).events())
        .singleElement()
        .satisfies(event -> assertThat(event.getMessage()).contains("request id"));
  }

  @Test
  void tooManyCommandsAreRefusedTogether() {
    List<Command> commands = Collections.nCopies(1_001, Commands.parse("acquire job holder=bad"));
    assertRefused(log.request("id", "", commands), Code.TOO_LARGE, "1000 commands");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "acquire job ticket=t | ACQUIRE needs holder",
        "acquire holder=A | ACQUIRE needs resource",
        "acquire job holder= ticket=t | holder must be",
        "acquire job holder=A ttlMs=99 | ttlMs must be from 100 to 604800000, not 99",
        "acquire job holder=A ttlMs=604800001 | ttlMs must be",
        "acquire job holder=A graceMs=-1 | graceMs must be",
        "acquire job holder=A waitMs=-1 | waitMs must be",
        "acquire job holder=A maxHoldMs=9223372036854775807 | maxHoldMs must be",
        "acquire job holder=A expectedVersion=1 | ACQUIRE takes no expectedVersion",
        "acquire a\tb holder=A | resource must be",
        "write job token=1 | WRITE needs value",
        "write job value=x | WRITE needs token",
        "write job value=x token=0 | token must be",
        "write job value=x token=9007199254740991 | token must be",
        "delete job token=1 value=x | DELETE takes no value",
        "renew job | either a token or a ticket",
        "release job token=1 ticket=t | either a token or a ticket",
        "genesis | GENESIS needs genesis",
      })
  void anInvalidCommandFailsAlone(String command, String message) {
    List<Outcome> outcomes =
        log.ask(List.of(Commands.parse(command), Commands.parse("acquire other holder=A")));

    assertThat(outcomes.get(0).getCode()).isEqualTo(Code.INVALID);
    assertThat(outcomes.get(0).getMessage()).contains(message);
    assertThat(outcomes.get(1).getKind()).isEqualTo(OutcomeKind.GRANTED);
  }

  @Test
  void namesAreMeasuredInBytesAndAnOverlongOneIsNotEchoed() {
    assertThat(log.ask("acquire " + "é".repeat(256) + " holder=A").getToken()).isNotNull();
    assertThat(log.ask("acquire " + "é".repeat(257) + " holder=A").getCode())
        .isEqualTo(Code.INVALID);

    var huge = List.of(Commands.parse("acquire " + "x".repeat(900_000) + " holder=A"));
    var event = log.request("id", "", huge).events().get(0);
    assertThat(WireSchema.EVENT.codec().encode(event).length).isLessThan(200);
  }

  private static void assertRefused(Decision decision, Code code, String message) {
    assertThat(decision.deliveries().get(0).reply().getOutcomes())
        .singleElement()
        .satisfies(outcome -> assertThat(outcome.getCode()).isEqualTo(code))
        .satisfies(outcome -> assertThat(outcome.getMessage()).contains(message));
    assertThat(decision.events()).extracting("kind").containsExactly(EventKind.MALFORMED);
  }
}
