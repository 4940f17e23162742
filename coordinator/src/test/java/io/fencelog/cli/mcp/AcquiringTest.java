package io.fencelog.cli.mcp;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.coordinator.testing.ScriptedTransport;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the tool does when its connection broke, and the retry found the ticket gone. */
@Timeout(value = 2, unit = MINUTES)
class AcquiringTest {
  private static final long LONG_MS = 600_000;

  private final ScriptedTransport server = new ScriptedTransport();

  @AutoClose
  private final Holdings holdings =
      new Holdings(server, new Call("agent", false, null, Duration.ofMinutes(1)));

  @ParameterizedTest
  @EnumSource(names = {"HELD", "LEASE_ENDED"})
  void itWaitsOnUnderANewTicket(Code code) throws Exception {
    Future<String> result = acquire(600);
    var first = server.nextAcquire();

    first.answer().complete(retried(code));

    var second = server.nextAcquire();
    assertThat(second.command().getTicket()).isNotEqualTo(first.command().getTicket());
    assertThat(second.command().getWaitMs()).isBetween(1L, first.command().getWaitMs());
    second.answer().complete(grant());
    assertThat(result.get()).startsWith("Acquired");
    assertThat(holdings.all()).extracting(Holding::token).containsExactly(7L);
  }

  @Test
  void withNoWaitLeftARefusalStands() throws Exception {
    Future<String> result = acquire(0);

    server.nextAcquire().answer().complete(retried(Code.HELD));

    assertThatThrownBy(result::get)
        .hasCauseInstanceOf(ToolError.class)
        .hasMessageContaining("held");
  }

  @Test
  void soDoesTheRefusalOfAFirstTry() throws Exception {
    Future<String> result = acquire(600);

    server.nextAcquire().answer().complete(Answer.refusal(Code.HELD, null));

    assertThatThrownBy(result::get)
        .hasCauseInstanceOf(ToolError.class)
        .hasMessageContaining("held");
  }

  private Future<String> acquire(int waitSeconds) {
    var terms = new Command();
    terms.setHolder("agent");
    terms.setMaxHoldMs(LONG_MS);
    var arguments = new Arguments(Map.of("resource", "job", "wait_seconds", waitSeconds));
    var call = new FutureTask<>(() -> new Acquiring(holdings, terms).acquire(arguments));
    new Thread(call).start();
    return call;
  }

  private static Answer retried(Code code) {
    return new Answer(Answer.refusal(code, null).outcome(), -1, true);
  }

  private static Answer grant() {
    var outcome = new Outcome();
    outcome.setKind(OutcomeKind.GRANTED);
    outcome.setToken(7L);
    outcome.setRemainingMs(LONG_MS);
    return new Answer(outcome, 7, false);
  }
}
