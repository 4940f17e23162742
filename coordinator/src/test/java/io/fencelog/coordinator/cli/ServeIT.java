package io.fencelog.coordinator.cli;

import static io.fencelog.schemas.RuleVersion.V1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Bounds;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.registry.Bindings;
import io.fencelog.coordinator.server.registry.RegistryRoutes;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.schemas.RegistryClient;
import io.fencelog.schemas.WireDeserializer;
import io.fencelog.schemas.WireSchema;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServeIT {
  private final Cluster cluster = TestKafka.unusedNamespace();

  @Test
  void anOperatorInitialisesServesStopsAndAudits(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("kafka.properties");
    Files.writeString(file, "\uFEFFbootstrap.servers=" + TestKafka.bootstrapServers() + "\r\n");
    String config = "--command-config=" + file;
    String namespace = "--namespace=" + cluster.namespace();

    try (var outside = registryWithIdsFrom11()) {
      String registry = "--schema-registry=" + outside.url() + RegistryRoutes.PATH;
      assertThat(InProcess.run("init", config, namespace, registry).out()).startsWith("Created");
    }
    Cli.Result again = InProcess.run("init", config, namespace);
    assertThat(again.exit()).isZero();
    assertThat(again.out()).contains("already exists");

    try (Cli serve = Cli.start("serve", config, namespace, "--port=0", "--state-dir=" + folder)) {
      String url = serve.awaitOutput("ready: url=(\\S+) ").group(1);
      assertThat(URI.create(url + "/healthz").toURL().openStream()).hasContent("ok");
      assertThat(new RegistryClient(Map.of(RegistryClient.URL, url + "/registry")).schema(24))
          .hasValue(WireSchema.WRITE.text());
      try (var fencelog = Fencelog.connect(Service.clientProperties(cluster))) {
        fencelog.lease("r").run(lease -> lease.write("k", "v".getBytes(UTF_8)));
      }
      assertThat(UTF_8.decode(firstWrite(url + "/registry").getValue()).toString()).isEqualTo("v");

      assertThat(serve.terminate().err()).doesNotContain("ERROR", "\tat ", "gave up");
    }
    try (var admin = cluster.admin()) {
      var groups = admin.describeConsumerGroups(List.of(cluster.applicationId())).all().get();
      assertThat(groups.get(cluster.applicationId()).members()).isEmpty();
    }

    assertThat(InProcess.run("audit", config, namespace).exit()).isZero();
    try (var producer = cluster.producer(Map.of())) {
      producer.send(new ProducerRecord<>(cluster.namespace().writes(), new byte[5])).get();
    }
    Cli.Result forged = InProcess.run("audit", config, namespace);
    assertThat(forged.exit()).isEqualTo(1);
    assertThat(forged.out()).contains(cluster.namespace().writes());
  }

  private HttpServer registryWithIdsFrom11() {
    var settings = new Settings(2, Bounds.defaultLimits(), 21, 22, 23, 24);
    Map<Integer, String> texts = new HashMap<>();
    for (WireSchema<?> schema : WireSchema.ALL) {
      texts.put(schema.id(settings) - 10, schema.at(V1).text());
      texts.put(schema.id(settings), schema.text());
    }
    var bindings = new Bindings(cluster.namespace(), () -> Optional.of(settings), () -> texts);
    return HttpServer.start(Listener.open("127.0.0.1", 0), List.of(new RegistryRoutes(bindings)));
  }

  /** As a plain Kafka consumer would, set up by properties alone. */
  private Write firstWrite(String registry) {
    Map<String, Object> properties =
        Map.of(
            "bootstrap.servers",
            TestKafka.bootstrapServers(),
            "isolation.level",
            "read_committed",
            "auto.offset.reset",
            "earliest",
            "key.deserializer",
            StringDeserializer.class,
            "value.deserializer",
            WireDeserializer.class,
            "schema.registry.url",
            registry);
    try (var consumer = new KafkaConsumer<String, Write>(properties)) {
      consumer.assign(List.of(new TopicPartition(cluster.namespace().writes(), 0)));
      return await()
          .atMost(ofMinutes(1))
          .until(() -> consumer.poll(ofMillis(100)), records -> !records.isEmpty())
          .iterator()
          .next()
          .value();
    }
  }
}
