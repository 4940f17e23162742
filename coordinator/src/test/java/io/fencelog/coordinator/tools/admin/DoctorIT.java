package io.fencelog.coordinator.tools.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.tools.admin.Finding.Level;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorIT {
  @AutoClose static final TestService SERVICE = TestService.start();

  private static Cli.Result run(String... words) {
    var arguments = new ArrayList<>(List.of(words));
    arguments.addAll(
        List.of(
            "--bootstrap-server",
            TestKafka.bootstrapServers(),
            "--namespace",
            SERVICE.cluster().namespace().name()));
    return Cli.run(arguments.toArray(String[]::new));
  }

  @Test
  void aHealthyNamespaceHasOnlyItsOneReplicaAgainstIt() {
    Cli.Result result = run("doctor", "--schema-registry", SERVICE.url() + "/registry");

    assertThat(result.exit()).as(result.toString()).isZero();
    assertThat(result.out())
        .contains("a coordinator answers", "the registry has", "-changelog is as planned");
    assertThat(
            result.out().lines().filter(line -> !line.startsWith("ok") && !line.contains("fix:")))
        .singleElement()
        .asString()
        .contains("warning", "replication factor is 1");
  }

  @Test
  void aRegistryWithoutTheSchemasIsReported() {
    var wrong = new RegistryClient(Map.of(RegistryClient.URL, SERVICE.url() + "/elsewhere"));
    assertThat(Doctor.examine(SERVICE.cluster(), Optional.of(wrong)))
        .anyMatch(
            finding -> finding.level() == Level.WARNING && finding.text().contains("the registry"));
  }

  @Test
  void anOpenTransactionOnTheLogIsNamed() throws Exception {
    Cluster cluster = SERVICE.cluster();
    try (var producer = cluster.producer(Map.of("transactional.id", "careless"))) {
      producer.initTransactions();
      producer.beginTransaction();
      producer
          .send(new ProducerRecord<>(cluster.namespace().commands(), "x".getBytes(UTF_8)))
          .get();

      Cli.Result result = run("doctor");
      producer.abortTransaction();

      assertThat(result.exit()).isEqualTo(1);
      assertThat(result.out()).contains("has a transaction open", "a command was not answered");
    }
  }

  @Test
  void retentionOnTheOutputsIsOrdinary() {
    Cluster cluster = TestKafka.newNamespace();
    new TopicAdmin(cluster).set(cluster.namespace().writes(), "retention.ms", "604800000");
    try (var admin = cluster.admin()) {
      assertThat(new TopicChecks(cluster, admin).findings())
          .filteredOn(finding -> finding.text().contains("retention.ms=604800000"))
          .extracting(Finding::level)
          .containsExactly(Finding.Level.OK);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "commands, retention.ms, 604800000, retention.ms=-1",
    "commands, message.timestamp.type, CreateTime, message.timestamp.type=LogAppendTime",
    "writes, cleanup.policy, compact, cleanup.policy=delete",
    "writes, max.message.bytes, 1000, max.message.bytes=1048588",
  })
  void serveRefusesASettingThatBreaksAPromise(String topic, String name, String value, String fix) {
    Cluster cluster = TestKafka.newNamespace();
    try (var admin = cluster.admin()) {
      var resource =
          new ConfigResource(ConfigResource.Type.TOPIC, cluster.namespace() + "." + topic);
      var set = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
      cluster.await(admin.incrementalAlterConfigs(Map.of(resource, List.of(set))).all());
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () ->
                  new TopicChecks(cluster, admin).findings().stream().anyMatch(Finding::isFailure));
    }

    assertThatThrownBy(() -> Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE))
        .hasMessageContaining(name + "=" + value)
        .hasMessageContaining("--add-config " + fix);
  }

  @Test
  void whatAServiceKeepsToItselfIsNotCalledUnsafe() {
    try (var broker = ManagedService.start(TestKafka.newFolder())) {
      var cluster =
          new Cluster(Map.of("bootstrap.servers", broker.bootstrapServers()), Namespace.DEFAULT);
      Init.run(cluster);
      try (var admin = cluster.admin()) {
        assertThat(new TopicChecks(cluster, admin).findings())
            .noneMatch(Finding::isFailure)
            .filteredOn(finding -> finding.level() == Level.MANAGED)
            .singleElement()
            .satisfies(finding -> assertThat(finding.text()).contains("flush.messages"))
            .satisfies(
                finding -> assertThat(finding.fix()).contains("cannot be set on this service"));
      }
    }
  }

  @Test
  void aClusterWithoutTopicIdsIsReported() {
    Cluster cluster = SERVICE.cluster();
    TopicPlan plan = TopicPlan.of(cluster.namespace(), 1).get(3);
    try (var admin = cluster.admin()) {
      var withoutId =
          new TopicDescription(
              plan.name(), false, cluster.require(admin, plan.name()).partitions());
      assertThat(new TopicChecks(cluster, admin).layout(plan, withoutId))
          .singleElement()
          .matches(
              finding -> finding.level() == Level.WARNING && finding.text().contains("no ids"));
    }
  }

  @Test
  void configureChangesOnlyWhatIsNamedAndRefusesWhatWouldNotWork() throws Exception {
    assertThat(run("configure", "--default-ttl", "1m30s").out())
        .containsPattern("default-ttl +90000ms")
        .containsPattern("max-waiters +10000");
    try (var fencelog = SERVICE.connect();
        var lease = fencelog.lease("job").acquire()) {
      assertThat(lease.remaining()).isGreaterThan(Duration.ofSeconds(30));
    }

    assertThat(run("configure", "--max-ttl", "1s").err())
        .contains("nothing was changed", "must be from");
    assertThat(run("configure", "--rule-version", "99").err()).contains("no rule version 99");
    try (var configure = new Configure(SERVICE.cluster())) {
      assertThat(configure.current().settings().getLimits().getMaxTtlMs())
          .isEqualTo(Duration.ofDays(7).toMillis());
    }
  }
}
