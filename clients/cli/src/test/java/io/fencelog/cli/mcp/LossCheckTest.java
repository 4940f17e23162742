package io.fencelog.cli.mcp;

import static io.fencelog.cli.MockServer.GRANT;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Command;
import io.fencelog.cli.MockServer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.http.Servers;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class LossCheckTest {
  private static final Call CALL = new Call("agent", false, null, Duration.ofMinutes(1));

  @AutoClose private final MockServer server = new MockServer();

  @AutoClose
  private final HttpTransport transport =
      new HttpTransport(
          new HttpApi(new Servers(server.url, "", null), Duration.ofMinutes(1)), false);

  @AutoClose private final Holdings holdings = new Holdings(transport, CALL);

  LossCheckTest() throws IOException {}

  @Test
  void aFewLeasesAreRenewedWithoutAList() throws Exception {
    acquire("deploy/a", "tasks/1");
    server.reply(200, GRANT).reply(200, GRANT);

    new LossCheck(transport, CALL).confirm(holdings.all());

    assertThat(server.posted("renew")).hasSize(2);
    assertThat(server.requests).noneMatch(request -> request.startsWith("/v1/leases"));
  }

  @Test
  void aKeyThatMayNotListStillHearsOfItsLosses() throws InterruptedException {
    acquire("a", "b", "c", "d", "e");
    server.refuse("FORBIDDEN");
    holdings.all().forEach(holding -> server.refuse("STALE_TOKEN"));

    new LossCheck(transport, CALL).confirm(holdings.all());

    assertThat(holdings.takeLosses()).hasSize(5);
  }

  private void acquire(String... names) throws InterruptedException {
    var terms = new Command();
    terms.setHolder("agent");
    terms.setMaxHoldMs(600_000L);
    for (String name : names) {
      server.reply(200, GRANT);
      new AcquireTool(holdings, terms, null).acquire(new Arguments(Map.of("resource", name)));
    }
  }
}
