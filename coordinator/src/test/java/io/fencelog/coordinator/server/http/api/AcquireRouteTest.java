package io.fencelog.coordinator.server.http.api;

import static io.fencelog.avro.CommandKind.RELEASE;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.http.RawCall;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.ScriptedTransport;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a stop does to acquires that the log has yet to grant. */
@Timeout(value = 2, unit = MINUTES)
class AcquireRouteTest {
  private static final String WAIT = "{'resource':'job','ticket':'mine','waitMs':600000}";

  private final ScriptedTransport log = new ScriptedTransport();
  @AutoClose private final Keepers keepers = new Keepers(log);
  private final AcquireRoute route =
      new AcquireRoute(
          keepers,
          new CommandSender(log, () -> true),
          new LeaseMemory(256 << 20, Optional::empty, (command, principal) -> false));
  private final HttpServer server = HttpServer.start(Listener.open("127.0.0.1", 0), List.of(route));
  private final Http http = new Http(server.url());

  @ParameterizedTest
  @ValueSource(ints = {0, 600_000})
  void oneWithoutATicketIsWithdrawn(int waitMs) throws Exception {
    var open = http.postAsync("/v1/acquire", "{'resource':'job','waitMs':%s}", waitMs);
    String ticket = log.nextAcquire().command().getTicket();

    server.close();

    open.join().refused(503, "UNAVAILABLE");
    assertThat(log.tickets(RELEASE)).containsExactly(ticket);
  }

  @Test
  void aWaiterWithATicketKeepsIt() throws Exception {
    var open = http.postAsync("/v1/acquire", WAIT);
    log.nextAcquire();

    server.close();

    open.join().refused(503, "UNAVAILABLE");
    assertThat(log.tickets(RELEASE)).isEmpty();
  }

  @Test
  void aTicketThatItsCallerKeepsIsNotReleasedWhenTheLogIsSilent() throws Exception {
    for (boolean keep : new boolean[] {true, false}) {
      var open =
          http.with("Prefer", keep ? "wait=600" : "handling=strict")
              .postAsync("/v1/acquire", "{'resource':'job','ticket':'keep-%s'}", keep);
      log.nextAcquire().answer().completeExceptionally(new UnavailableException("no answer"));
      open.join().refused(503, "UNAVAILABLE");
    }
    assertThat(log.tickets(RELEASE)).containsExactly("keep-false");
  }

  @Test
  void aShortPollEndsWithoutADecisionAndKeepsThePlace() throws Exception {
    var open = http.with("Prefer", "respond-async, wait=2").postAsync("/v1/acquire", WAIT);
    var queued = new Outcome();
    queued.setKind(OutcomeKind.QUEUED);
    log.nextAcquire().answer().complete(new Answer(queued, 1, false));

    assertThat(open.join().status()).isEqualTo(202);
    assertThat(open.join().body()).contains("\"pending\":true");
    server.close();
    assertThat(log.tickets(RELEASE)).isEmpty();
  }

  @Test
  void anInstanceThatCannotReachTheLogSendsAPollElsewhere() throws Exception {
    var open = http.with("Prefer", "wait=1").postAsync("/v1/acquire", WAIT);
    var sent = log.nextAcquire();

    open.join().refused(503, "UNAVAILABLE");
    assertThat(log.tickets(RELEASE)).isEmpty();
    assertThat(sent.call().timeout()).isEqualTo(CommandSender.TIMEOUT);
  }

  @Test
  void aWaiterWhoseFirstConnectionBrokeKeepsItsTicketToo() throws Exception {
    var broken = RawCall.acquire(server.url(), WAIT);
    log.nextAcquire();
    var retry = http.postAsync("/v1/acquire", WAIT);
    log.nextAcquire();
    broken.socket.shutdownOutput();
    await()
        .atMost(1, MINUTES)
        .until(
            () -> {
              route.sweep();
              return broken.socket.getInputStream().available() > 0;
            });
    assertThat(broken.response()).contains("the connection was closed");

    server.close();

    retry.join().refused(503, "UNAVAILABLE");
    assertThat(log.tickets(RELEASE)).isEmpty();
  }
}
