package io.fencelog.cli.mcp;

import static io.fencelog.cli.MockServer.GRANT;
import static io.fencelog.cli.MockServer.HANG_UP;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Command;
import io.fencelog.cli.MockServer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.http.Servers;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the tool does when its connection broke, and the retry found the ticket gone. */
@Timeout(value = 2, unit = MINUTES)
class AcquireToolTest {
  @AutoClose private final MockServer server = new MockServer();

  @AutoClose
  private final HttpTransport transport =
      new HttpTransport(
          new HttpApi(new Servers(server.url, "", null), Duration.ofMinutes(1)), false);

  @AutoClose
  private final Holdings holdings =
      new Holdings(transport, new Call("agent", false, null, Duration.ofMinutes(1)));

  AcquireToolTest() throws IOException {}

  @ParameterizedTest
  @ValueSource(strings = {"HELD", "LEASE_ENDED"})
  void itWaitsOnUnderANewTicket(String code) throws Exception {
    // One grant answers the release of the old ticket.
    server.reply(HANG_UP, "").refuse(code).reply(200, GRANT).reply(200, GRANT);

    assertThat(acquire(600)).startsWith("Acquired");

    List<Map<String, Object>> acquires = server.posted("acquire");
    assertThat(acquires).hasSize(3);
    assertThat(acquires.get(2).get("ticket")).isNotEqualTo(acquires.get(0).get("ticket"));
    assertThat((Long) acquires.get(2).get("waitMs")).isBetween(1L, 600_000L);
    assertThat(holdings.all()).extracting(Holding::token).containsExactly(7L);
  }

  @Test
  void withNoWaitLeftARefusalStands() {
    server.reply(HANG_UP, "").refuse("HELD");

    assertThatThrownBy(() -> acquire(0)).isInstanceOf(ToolError.class).hasMessageContaining("held");
  }

  @Test
  void soDoesTheRefusalOfAFirstTry() {
    server.refuse("HELD");

    assertThatThrownBy(() -> acquire(600))
        .isInstanceOf(ToolError.class)
        .hasMessageContaining("held");
  }

  private String acquire(int waitSeconds) throws InterruptedException {
    var terms = new Command();
    terms.setHolder("agent");
    terms.setMaxHoldMs(600_000L);
    return new AcquireTool(holdings, terms, null)
        .acquire(new Arguments(Map.of("resource", "job", "wait_seconds", waitSeconds)))
        .get(0);
  }
}
