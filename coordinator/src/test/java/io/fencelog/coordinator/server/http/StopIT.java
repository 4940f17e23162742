package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestService;
import org.junit.jupiter.api.Test;

class StopIT {
  private static final String WAIT = "{'resource':'job','ticket':'mine','waitMs':600000}";

  @Test
  void waitersAreSentElsewhereAndATicketStaysGood() {
    var first = TestService.start();
    var http = new Http(first.url());
    long token = http.acquire("job");
    var waiting = http.postAsync("/v1/acquire", WAIT);
    await().atMost(1, MINUTES).until(() -> http.waiters("job") == 1);
    var ticketless = http.postAsync("/v1/acquire", "{'resource':'job','waitMs':600000}");
    await().atMost(1, MINUTES).until(() -> http.waiters("job") == 2);

    first.close();

    assertThat(waiting.join().refused(503, "UNAVAILABLE").path("detail").asText())
        .contains("stopping");
    ticketless.join().refused(503, "UNAVAILABLE");
    try (var second = TestService.start(first.cluster(), SchemaSource.NONE)) {
      var other = new Http(second.url());
      assertThat(other.waiters("job")).as("the one that cannot come back is gone").isLessThan(2);
      other.post("/v1/release", "{'resource':'job','token':%s}", token).ok();
      assertThat(other.post("/v1/acquire", WAIT).ok().path("token").asLong()).isGreaterThan(token);
    }
  }
}
