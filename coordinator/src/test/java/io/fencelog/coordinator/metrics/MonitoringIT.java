package io.fencelog.coordinator.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.server.webhook.Receiver;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MonitoringIT {
  private final Cluster cluster = TestKafka.newNamespace();
  @AutoClose private final Receiver receiver = new Receiver();

  private Service start() {
    var service =
        Service.start(
            cluster,
            TestKafka.newFolder(),
            SchemaSource.NONE,
            Listener.open(Ports.LOOPBACK, 0),
            Endpoint.parse(receiver.url()));
    service.ready().orTimeout(2, MINUTES).join();
    return service;
  }

  private static Scrape scrape(Service service) {
    return new Scrape(new Http(service.url()).get("/metrics").body());
  }

  private static boolean standsBy(Service service) {
    return scrape(service).sum("fencelog_standby") == 1;
  }

  private static void awaitSum(Service service, String name, double value) {
    await()
        .atMost(ofMinutes(1))
        .untilAsserted(() -> assertThat(scrape(service).sum(name)).as(name).isEqualTo(value));
  }

  /** By a transfer, since an acquire with so short a TTL may be over before it is answered. */
  private void abandon(Service service, String resource) {
    new Http(service.url())
        .post(
            "/v1/transfer",
            "{'resource':'%s','holder':'nobody','reason':'test','ttlMs':100,'graceMs':3000}",
            resource)
        .ok();
    await().atMost(ofMinutes(1)).until(() -> receiver.events().contains("AT_RISK " + resource));
  }

  @Test
  void nothingIsReportedTwiceByAStandbyASuccessorOrARebuild() throws Exception {
    try (Service one = start();
        Service other = start()) {
      // Either may end up active.
      await().atMost(ofMinutes(1)).until(() -> standsBy(one) || standsBy(other));
      Service active = standsBy(one) ? other : one;
      Service standby = standsBy(one) ? one : other;
      awaitSum(active, "fencelog_active", 1);
      long token = new Http(active.url()).acquire("kept");
      abandon(standby, "lost");
      Cli.Result watched =
          Cli.run("watch", "--url=" + standby.url(), "--at-risk", "--from-start", "--count=2");
      assertThat(watched.out()).matches("\\S+ AT_RISK lost .*\n\\S+ EXPIRED lost .*\n");

      awaitSum(active, "fencelog_webhook_events_total", 2);
      assertThat(scrape(active).sum("fencelog_leases")).isEqualTo(1);
      assertThat(scrape(standby).sum("fencelog_leases")).isZero();
      assertThat(scrape(standby).sum("fencelog_active")).isZero();
      awaitSum(standby, "fencelog_restore_remaining_records", 0);

      active.close();
      awaitSum(standby, "fencelog_active", 1);
      new Http(standby.url()).post("/v1/renew", "{'resource':'kept','token':%d}", token).ok();
      Scrape successor = scrape(standby);
      assertThat(successor.sum("fencelog_standby")).isZero();
      assertThat(successor.sum("fencelog_leases")).isEqualTo(1);
      assertThat(successor.sum("fencelog_events_total")).isZero();
      assertThat(successor.sum("fencelog_commands_total", "kind=renew")).isEqualTo(1);
    }

    try (var admin = cluster.admin()) {
      admin.deleteTopics(List.of(cluster.changelog())).all().get();
      await()
          .atMost(ofMinutes(1))
          .until(() -> cluster.describe(admin, cluster.changelog()).isEmpty());
    }
    try (Service rebuilt = start()) {
      assertThat(scrape(rebuilt).sum("fencelog_leases")).isEqualTo(1);
      assertThat(rebuilt.coordinator().metrics().totals().renewals()).isZero();
      assertThat(scrape(rebuilt).sum("fencelog_events_total")).isZero();
    }
    assertThat(receiver.events()).containsExactly("AT_RISK lost", "EXPIRED lost");
  }

  @Test
  void anOpenTransactionShowsInReadinessAndInTheMetrics() throws Exception {
    String topic = cluster.namespace().commands();
    Map<String, Object> careless =
        Map.of("transactional.id", topic, "transaction.timeout.ms", 600_000);
    try (Service service = start();
        var producer = cluster.producer(careless);
        var log = new TopicReader(cluster, topic)) {
      var http = new Http(service.url());
      assertThat(scrape(service).sum("fencelog_log_blocked")).isZero();
      // The service's own first requests may still be on their way.
      await("a scrape that adds nothing to the log")
          .atMost(ofMinutes(1))
          .pollInSameThread()
          .until(
              () -> {
                long end = log.end();
                return scrape(service).sum("fencelog_active") == 1 && log.end() == end;
              });

      producer.initTransactions();
      producer.beginTransaction();
      long offset = producer.send(new ProducerRecord<>(topic, "x".getBytes(UTF_8))).get().offset();
      awaitSum(service, "fencelog_log_blocked", 1);
      assertThat(scrape(service).sum("fencelog_log_lag_records")).isPositive();
      Http.Reply readiness = http.get("/readyz");
      assertThat(readiness.status()).isEqualTo(503);
      assertThat(readiness.body())
          .contains("a transaction is open on " + topic + " at offset " + offset);

      producer.abortTransaction();
      await().atMost(ofMinutes(1)).until(() -> http.get("/readyz").status() == 200);
      awaitSum(service, "fencelog_log_blocked", 0);
    }
  }
}
