package io.fencelog.coordinator.secured;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.EventKind;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Position;
import io.fencelog.client.Transfer;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.PlugIn;
import io.fencelog.coordinator.tools.admin.Doctor;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.admin.TopicChecks;
import io.fencelog.coordinator.tools.backup.Backup;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.backup.Trim;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.restore.Restore;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.SchemaIds;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Properties;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds docs/security.md to its word. */
class SecuredKafkaIT {
  private static final Map<String, String> DEBUG =
      Map.of("FENCELOG_LOG", "DEBUG", "FENCELOG_LIBRARY_LOG", "DEBUG");

  @TempDir static Path folder;
  private static SecuredBroker broker;

  @BeforeAll
  static void startBroker() throws Exception {
    broker = new SecuredBroker(folder);
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  @Test
  void theDocumentedAclsAreEnoughAndNoneIsSpare() throws Exception {
    var namespace = new Namespace("works");
    List<AclBinding> acls = DocumentedAcls.of(namespace);
    broker.grant(acls);
    try (var authorizer = new AuthorizerLog()) {
      assertThat(run("init", broker.as("init", namespace)).out()).startsWith("Created");
      assertThat(Init.run(broker.as("init", namespace)).created()).isFalse();

      String backups = "--backup=" + Files.createDirectory(folder.resolve("backups"));
      try (Cli serve = start("serve", broker.as("coordinator", namespace), backups)) {
        serve.awaitOutput("ready");
        workAsAnAgent(namespace);
        var progress = namespace + ".backup";
        await()
            .atMost(ofMinutes(1))
            .until(
                () ->
                    broker
                        .admin()
                        .listConsumerGroupOffsets(progress)
                        .partitionsToOffsetAndMetadata()
                        .get(),
                offsets -> !offsets.isEmpty());
        for (String role : List.of("doctor", "coordinator")) {
          assertThat(Doctor.examine(broker.as(role, namespace), Optional.empty()))
              .noneMatch(finding -> finding.isFailure() || finding.text().contains("cannot"))
              .anyMatch(finding -> finding.text().contains("a coordinator answers"));
        }
        assertDebugWithoutSecrets(serve.terminate());
      }
      takeOverFromADeadCoordinatorWithNoState(namespace);

      Cli.Result audit = run("audit", broker.as("auditor", namespace));
      assertThat(audit.out()).contains("1 writes", "The audit passed.");

      backUpTrimAndRestore(namespace);

      assertThat(authorizer.denied()).isEmpty();
      assertThat(acls).isNotEmpty().allMatch(authorizer::used);
    }
  }

  private static void workAsAnAgent(Namespace namespace) throws Exception {
    try (Fencelog agent = connect(broker.as("agent", namespace));
        var writes = agent.writes(Position.START);
        var events = agent.events(Position.START)) {
      agent.lease("r").run(lease -> lease.write("k", "v".getBytes(UTF_8)));
      assertThat(writes.poll(ofMinutes(1))).hasSize(1);

      // Nobody renews this lease or asks about it, so only the coordinator's ticks can end it.
      agent.transfer("r", Transfer.to("nobody").ttl(ofMillis(100)).grace(ofMillis(0)));
      await()
          .atMost(ofMinutes(1))
          .until(
              () ->
                  events.poll(ofMillis(100)).stream()
                      .anyMatch(event -> event.getKind() == EventKind.EXPIRED));
    }
  }

  /** The open transaction outlasts the test, so the successor gets past it only by ending it. */
  private static void takeOverFromADeadCoordinatorWithNoState(Namespace namespace)
      throws Exception {
    Cluster cluster = broker.as("coordinator", namespace);
    broker.admin().deleteTopics(List.of(cluster.changelog())).all().get();
    await()
        .atMost(ofMinutes(1))
        .until(() -> cluster.describe(broker.admin(), cluster.changelog()).isEmpty());
    try (var dead =
        cluster.producer(
            Map.of(
                "transactional.id",
                cluster.applicationId() + "-dead",
                "transaction.timeout.ms",
                (int) MINUTES.toMillis(15)))) {
      dead.initTransactions();
      dead.beginTransaction();
      dead.send(new ProducerRecord<>(namespace.writes(), new byte[1])).get();

      var successor = Coordinator.start(cluster, folder.resolve("successor"), SchemaSource.NONE);
      try (successor;
          Fencelog agent = connect(broker.as("agent", namespace))) {
        assertThat(agent.read("r", "k").orElseThrow().text()).isEqualTo("v");
      }
    }
  }

  private static void backUpTrimAndRestore(Namespace namespace) throws Exception {
    Path path = folder.resolve("backup");
    try (var backup =
        Backup.open(broker.as("backup", namespace), path, Meter.NONE, Assertions::fail)) {
      backup.run(Meter.NONE);
    }
    BackupFolder saved = BackupFolder.open(path, Meter.NONE);
    assertThat(
            Trim.run(
                    broker.as("trim", namespace), saved, new Trim.Options(false, false), Meter.NONE)
                .get(0))
        .startsWith("Deleted");

    Cluster lost = broker.as("restore", namespace);
    var topics = new ArrayList<>(namespace.topics());
    topics.add(lost.changelog());
    broker.admin().deleteTopics(topics).all().get();
    await()
        .atMost(ofMinutes(1))
        .until(() -> topics.stream().allMatch(it -> lost.describe(broker.admin(), it).isEmpty()));
    var options =
        new Restore.Options(
            OptionalLong.empty(), Duration.ZERO, false, OptionalInt.empty(), SchemaIds.BUILT_IN);
    assertThat(Restore.run(lost, saved, options, Meter.NONE).get(0)).startsWith("Restored");
  }

  @Test
  void onlyTheCoordinatorCanWriteTheOutputs() throws Exception {
    var namespace = new Namespace("guarded");
    broker.grant(DocumentedAcls.of(namespace));
    Cluster admin = broker.as("admin", namespace);
    Init.run(admin);
    broker.admin().createTopics(List.of(new NewTopic(admin.changelog(), 1, (short) 1))).all().get();

    List<String> outputs =
        List.of(namespace.replies(), namespace.writes(), namespace.events(), admin.changelog());
    for (String role : List.of("agent", "auditor")) {
      outputs.forEach(topic -> assertCannotWrite(broker.as(role, namespace), topic));
    }
    assertCannotWrite(broker.as("auditor", namespace), namespace.commands());
    assertCannotWrite(broker.as("coordinator", namespace), "guarded2.commands");

    Cluster agent = broker.as("agent", namespace);
    try (var producer = agent.producer(Map.of("transactional.id", agent.applicationId() + "-x"))) {
      assertThatThrownBy(producer::initTransactions)
          .isInstanceOf(TransactionalIdAuthorizationException.class);
    }
    try (var client = agent.admin()) {
      var offsets = client.listConsumerGroupOffsets(agent.applicationId()).all();
      assertThatThrownBy(offsets::get).hasCauseInstanceOf(GroupAuthorizationException.class);
    }
  }

  @Test
  void aSettingThatTheseCredentialsMayNotChangeIsNotPutDownToTheService() throws Exception {
    var namespace = new Namespace("misconfigured");
    broker.grant(DocumentedAcls.of(namespace));
    Init.run(broker.as("admin", namespace));
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, namespace.commands());
    var set =
        new AlterConfigOp(new ConfigEntry("retention.ms", "604800000"), AlterConfigOp.OpType.SET);
    broker.admin().incrementalAlterConfigs(Map.of(topic, List.of(set))).all().get();

    Cluster coordinator = broker.as("coordinator", namespace);
    try (var admin = coordinator.admin()) {
      await()
          .atMost(ofMinutes(1))
          .untilAsserted(
              () ->
                  assertThatThrownBy(new TopicChecks(coordinator, admin)::requireSafe)
                      .hasMessageContaining("--add-config retention.ms=-1"));
    }
  }

  private static void assertCannotWrite(Cluster user, String topic) {
    try (var producer = user.producer(Map.of("enable.idempotence", false))) {
      assertThatThrownBy(() -> producer.send(new ProducerRecord<>(topic, new byte[1])).get())
          .as(topic)
          .hasCauseInstanceOf(TopicAuthorizationException.class);
    }
  }

  @Test
  void aFailedLoginSaysSoAndQuotesNoSecret() throws Exception {
    String wrong = broker.secret + "wrong";
    for (var verb : Map.of("serve", "coordinator", "audit", "auditor").entrySet()) {
      var user = new Cluster(broker.properties(verb.getValue(), wrong), Namespace.DEFAULT);
      Cli.Result result = run(verb.getKey(), user);
      assertThat(result.exit()).isEqualTo(1);
      assertThat(result.err()).containsPattern("(?m)^fencelog: .*Authentication failed");
    }
    assertClientFails(broker.properties("agent", wrong), "Authentication failed");
  }

  @Test
  void aMistypedLoginIsNotQuotedEither() throws Exception {
    Map<String, Object> properties = broker.properties("init", "a\"" + broker.secret + "\"");
    try (Cli init = start("init", new Cluster(properties, Namespace.DEFAULT))) {
      assertThat(init.awaitExit().err())
          .containsPattern("fencelog: .*properties:\\d+: sasl.jaas.config must be")
          .doesNotContain(broker.secrets());
    }
    assertClientFails(properties, "sasl.jaas.config must be");
  }

  /**
   * The server has a file for Java with a login plug-in, and all its options in the environment.
   * The client has a file for librdkafka. Both files were written for some other application.
   */
  @Test
  void filesFromAKafkaServiceWorkUnchanged() throws Exception {
    var namespace = new Namespace("hosted");
    broker.grant(DocumentedAcls.of(namespace));
    Init.run(broker.as("admin", namespace));
    Path home = Files.createDirectories(folder.resolve("hosted/my jars")).getParent();
    PlugIn.pack(home.resolve("my jars/login.jar"), TokenLogin.class);
    Files.writeString(
        home.resolve("ca.pem"), broker.certificate.pem().split("(?=-----BEGIN P)", 2)[0]);
    Files.writeString(
        home.resolve("secrets"),
        "jaas=%s required user=\"coordinator\";\nagent=%s\nnamespace=hosted\n"
            .formatted(OAuthBearerLoginModule.class.getName(), broker.password("agent")));
    String common =
        """
        config.providers=file
        config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
        security.protocol=sasl_ssl
        session.timeout.ms=45000
        acks=1
        group.id=orders
        enable.auto.commit=true
        partition.assignment.strategy=cooperative-sticky
        value.serializer=com.example.OrderSerializer
        request.timeout.ms=30000
        """;
    Files.writeString(
        home.resolve("kafka.properties"),
        common
            + """
            sasl.mechanism=OAUTHBEARER
            sasl.jaas.config=${file:secrets:jaas}
            sasl.login.callback.handler.class=%s
            ssl.truststore.type=PEM
            ssl.truststore.location=ca.pem
            """
                .formatted(TokenLogin.class.getName()));
    var client = new Properties();
    client.load(
        new StringReader(
            common
                + """
                bootstrap.servers=%1$s
                sasl.mechanisms=scram-sha-512
                sasl.username=agent
                sasl.password=${file:%2$s/secrets:agent}
                ssl.ca.location=%2$s/ca.pem
                fencelog.namespace=${file:%2$s/secrets:namespace}
                fencelog.connect.timeout.ms=120000
                """
                    .formatted(broker.bootstrapServers(), home)));

    var launcher =
        new ProcessBuilder("sh", Path.of("target/bin/fencelog").toRealPath().toString(), "serve")
            .directory(home.toFile());
    Map<String, String> environment = launcher.environment();
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put("FENCELOG_JAVA_OPTS", "-Xmx512m -XX:TieredStopAtLevel=1");
    environment.put("FENCELOG_SERVER_BOOTSTRAP_SERVER", broker.bootstrapServers());
    environment.put("FENCELOG_SERVER_COMMAND_CONFIG", "kafka.properties");
    environment.put("FENCELOG_SERVER_NAMESPACE", "hosted");
    environment.put("FENCELOG_SERVER_PORT", "0");
    environment.put("FENCELOG_SERVER_STATEDIR", "state");

    environment.put("FENCELOG_CLASSPATH", "my jars/*.jar");
    try (Cli refused = Cli.start(launcher)) {
      assertThat(refused.awaitExit().err()).startsWith("fencelog: cannot read my jars/*.jar");
    }
    environment.put("FENCELOG_CLASSPATH", "my jars/*");
    try (Cli serve = Cli.start(launcher)) {
      serve.awaitOutput("ready");
      try (Fencelog agent = Fencelog.connect(client)) {
        agent.lease("r").run(lease -> lease.write("k", "v".getBytes(UTF_8)));
        assertThat(agent.read("r", "k").orElseThrow().text()).isEqualTo("v");
      }
      assertThat(serve.err())
          .contains(
              "FENCELOG_SERVER_STATEDIR is ignored",
              "kafka.properties:4: session.timeout.ms is over 10000",
              "kafka.properties:5: acks is ignored")
          .containsOnlyOnce("request.timeout.ms is over")
          .doesNotContain("SLF4J")
          .doesNotContain(broker.secrets());
    }
  }

  private static void assertClientFails(Map<String, Object> properties, String message) {
    assertThatThrownBy(() -> connect(new Cluster(properties, Namespace.DEFAULT)))
        .hasMessageContaining(message)
        .satisfies(
            failure ->
                assertThat(Throwables.getStackTrace(failure)).doesNotContain(broker.secrets()));
  }

  private static Fencelog connect(Cluster user) {
    Map<String, Object> properties = Service.clientProperties(user);
    properties.put("fencelog.connect.timeout.ms", 120_000);
    return Fencelog.connect(properties);
  }

  private static Cli.Result run(String verb, Cluster user) throws IOException {
    try (Cli cli = start(verb, user)) {
      Cli.Result result = cli.awaitExit();
      assertDebugWithoutSecrets(result);
      return result;
    }
  }

  private static Cli start(String verb, Cluster user, String... more) throws IOException {
    Path file = Files.createTempFile(folder, verb, ".properties");
    var properties = new Properties();
    properties.putAll(user.properties());
    try (var out = Files.newBufferedWriter(file)) {
      properties.store(out, null);
    }
    var arguments =
        new ArrayList<>(
            List.of(verb, "--command-config=" + file, "--namespace=" + user.namespace()));
    if (verb.equals("serve")) {
      arguments.addAll(List.of("--port=0", "--state-dir=" + file + ".state"));
    }
    arguments.addAll(List.of(more));
    return Cli.start(DEBUG, arguments.toArray(String[]::new));
  }

  private static void assertDebugWithoutSecrets(Cli.Result result) {
    List<String> lines = (result.out() + result.err()).lines().toList();
    assertThat(lines).anyMatch(line -> line.contains("sasl.jaas.config = [hidden]"));
    assertThat(lines).filteredOn(it -> broker.secrets().stream().anyMatch(it::contains)).isEmpty();
  }
}
