package io.fencelog.coordinator.dev.swarm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.Servers;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestService;
import io.fencelog.schemas.Namespace;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class CleanerIT {
  @Test
  void aRoundRemovesWhatWasThereAtTheRoundBefore() throws InterruptedException {
    try (var service = TestService.start();
        var api = new HttpApi(new Servers(service.url(), "", null), Duration.ofMinutes(1))) {
      var http = new Http(service.url());
      var agent = new Agent("cleaner", api, System.out);
      var cleaner = new Cleaner(service.cluster(), List.of("q"));
      finish(http, "old");
      // The outputs must be in their topics before the round notes where those end.
      Namespace namespace = service.cluster().namespace();
      try (var writes = new TopicReader(service.cluster(), namespace.writes())) {
        await().atMost(Duration.ofMinutes(1)).until(() -> writes.end() > 0);
      }
      cleaner.clean(agent);
      finish(http, "new");
      cleaner.clean(agent);

      assertThat(http.get("/v1/tasks?queue=q").ok().findValuesAsText("id")).containsExactly("new");
      for (String topic : List.of(namespace.commands(), namespace.writes(), namespace.events())) {
        try (var reader = new TopicReader(service.cluster(), topic)) {
          assertThat(reader.start()).as("the start of %s", topic).isPositive();
        }
      }
      finish(http, "later");
    }
  }

  private static void finish(Http http, String id) {
    http.post("/v1/submit", "{'queue':'q','tasks':[{'id':'%s'}]}", id).ok();
    long token = http.post("/v1/acquire", "{'queue':'q'}").ok().path("token").asLong();
    String commit = "{'resource':'q/%s','token':%s,'changes':[{'value':'v'}],'then':'finish'}";
    http.post("/v1/commit", commit, id, token).ok();
  }
}
