package io.fencelog.coordinator.cli.cluster;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.secured.Certificate;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files in the forms that Kafka services print, and what people make of them. */
class OperatorPropertiesTest {
  private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule";
  private static final String SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule";
  private static final String FILE_PROVIDER =
      """
      config.providers=file
      config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
      """;

  /** Six lines, to which a test adds a seventh. */
  private static final String CONFLUENT_JAVA =
      """
      # The cluster
      bootstrap.servers=kafka.test:9092
      security.protocol=SASL_SSL
      sasl.jaas.config=%s required username='KEY' password='hunter2';
      sasl.mechanism=PLAIN
      client.dns.lookup=use_all_dns_ips
      """
          .formatted(PLAIN);

  @TempDir static Path folder;
  private static Certificate certificate;

  private final List<String> warnings = new ArrayList<>();

  @BeforeAll
  static void makeCertificates() throws Exception {
    certificate = Certificate.make(folder, "dns:kafka.test");
    String[] pem = certificate.pem().split("(?=-----BEGIN PRIVATE)", 2);
    Files.writeString(folder.resolve("ca.pem"), pem[0]);
    Files.writeString(folder.resolve("service.key"), pem[1]);
    Files.writeString(folder.resolve("old.key"), pem[1].replace("PRIVATE", "EC PRIVATE"));
  }

  @AfterEach
  void noWarningQuotesASecret() {
    assertThat(warnings).noneMatch(warning -> warning.contains("hunter2"));
  }

  private Map<String, Object> prepare(String text) {
    var properties = new OperatorProperties();
    properties.addAll(PropertiesFile.parse("file", text.replace("DIR", folder.toString())));
    return properties.prepare(true, warnings::add);
  }

  private void assertRefused(String text, String start) {
    assertThatThrownBy(() -> prepare(text))
        .isInstanceOf(OperatorException.class)
        .hasMessageStartingWith(start)
        .satisfies(it -> assertThat(Throwables.getStackTrace(it)).doesNotContain("hunter2"));
  }

  @Test
  void confluentCloudForJava() {
    assertThat(
            prepare(
                CONFLUENT_JAVA
                    + """
                    session.timeout.ms=45000
                    acks=all
                    schema.registry.url=https://registry.test
                    basic.auth.credentials.source=USER_INFO
                    basic.auth.user.info=KEY:hunter2
                    value.serializer=io.confluent.kafka.serializers.KafkaAvroSerializer
                    group.id=orders
                    """))
        .containsEntry("sasl.jaas.config", PLAIN + " required username='KEY' password='hunter2';")
        .containsEntry("basic.auth.user.info", "KEY:hunter2")
        .doesNotContainKeys("value.serializer", "group.id");
    assertThat(warnings)
        .singleElement()
        .asString()
        .startsWith("file:7: session.timeout.ms is over");
  }

  @Test
  void confluentCloudForLibrdkafka() {
    assertThat(
            prepare(
                """
                bootstrap.servers=kafka.test:9092
                security.protocol=SASL_SSL
                sasl.mechanisms=PLAIN
                sasl.username=KEY
                sasl.password=hunter2/+=
                """))
        .isEqualTo(
            Map.of(
                "bootstrap.servers", "kafka.test:9092",
                "security.protocol", "SASL_SSL",
                "sasl.mechanism", "PLAIN",
                "sasl.jaas.config", PLAIN + " required username=\"KEY\" password=\"hunter2/+=\";"));
    assertThat(warnings).isEmpty();
  }

  @Test
  void mskWithIamSaysHowToAddItsJar() {
    String file =
        """
        security.protocol = SASL_SSL
        sasl.mechanism = AWS_MSK_IAM
        sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required;
        """;
    String advice = ", which is not on the class path: set FENCELOG_CLASSPATH";
    assertRefused(
        file,
        "file:3: sasl.jaas.config names software.amazon.msk.auth.iam.IAMLoginModule" + advice);
    assertRefused(
        file + "sasl.client.callback.handler.class = com.example.Handler",
        "file:4: sasl.client.callback.handler.class names com.example.Handler" + advice);
  }

  @Test
  void scramOnSeveralLinesAsMskAndStrimziPrintIt() {
    assertThat(
            prepare(
                """
                security.protocol=SASL_SSL
                sasl.mechanism=scram-sha-512
                sasl.jaas.config=%s required \\
                  username="me" \\
                  password="hunter2";
                ssl.truststore.location=DIR/trust.p12
                ssl.truststore.password=%s
                """
                    .formatted(SCRAM, certificate.password())))
        .containsEntry("sasl.mechanism", "SCRAM-SHA-512")
        .containsEntry(
            "sasl.jaas.config", SCRAM + " required username=\"me\" password=\"hunter2\";");
    assertThat(warnings).isEmpty();
  }

  @Test
  void aivenForJava() {
    String file =
        """
        security.protocol=SSL
        ssl.protocol=TLS
        ssl.key.password=%1$s
        ssl.keystore.location=DIR/keys.p12
        ssl.keystore.password=%1$s
        ssl.keystore.type=PKCS12
        ssl.truststore.location=DIR/trust.p12
        ssl.truststore.password=%1$s
        ssl.truststore.type=JKS
        """
            .formatted(certificate.password());
    assertThat(prepare(file)).hasSize(10);
    assertThat(warnings).isEmpty();
    // No store is to blame for this, and Kafka's own message names the protocol.
    assertThat(prepare(file + "ssl.protocol=TLSv9")).containsEntry("ssl.protocol", "TLSv9");
    assertRefused(
        file + "ssl.key.password=hunter2", "file:4: ssl.keystore.location cannot be opened");
    assertRefused(
        file + "ssl.truststore.password=hunter2",
        "file:7: ssl.truststore.location cannot be opened");
    assertRefused(
        file + "ssl.keystore.password={KEYSTORE_PASSWORD}",
        "file:10: ssl.keystore.password still has a template's placeholder");
  }

  @Test
  void aivenForKcat() throws IOException {
    String file =
        """
        metadata.broker.list=kafka.test:9092
        security.protocol=ssl
        ssl.key.location=DIR/service.key
        ssl.certificate.location=DIR/ca.pem
        ssl.ca.location=DIR/ca.pem
        """;
    String authority = Files.readString(folder.resolve("ca.pem"));
    assertThat(prepare(file))
        .isEqualTo(
            Map.of(
                "bootstrap.servers", "kafka.test:9092",
                "security.protocol", "ssl",
                "ssl.truststore.type", "PEM",
                "ssl.truststore.certificates", authority,
                "ssl.keystore.type", "PEM",
                "ssl.keystore.certificate.chain", authority,
                "ssl.keystore.key", Files.readString(folder.resolve("service.key"))));
    assertThat(warnings).isEmpty();

    prepare(file.replace("service.key", "old.key"));
    assertThat(warnings.get(0)).startsWith("file:3: ssl.key.location").contains("openssl pkcs8");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          bootstrap.servers={{ BROKER_ENDPOINT }}           | still has a template's placeholder
          bootstrap.servers=<your bootstrap server>         | still has a template's placeholder
          bootstrap.servers={HOST}:{SSL_PORT}               | still has a template's placeholder
          bootstrap.servers="kafka.test:9092"               | has quotes around its value
          bootstrap.servers=kafka.test                      | must be HOST:PORT
          bootstrap.servers=kafka.test:99999999999          | must be HOST:PORT
          bootstrap.servers=a:1,,b:2                        | must be a list with no empty item
          security.protocol=SASL_SSL # always               | has a # in its value
          security.protocol=TLS                             | has a value that Kafka refuses
          sasl.mechanism='PLAIN'                            | has quotes around its value
          sasl.mechanism=SCRAM-SHA512                       | must be the one that suits the login
          sasl.jaas.config=a.B required password=“hunter2”  | has typographic quotes
          sasl.jaas.config="a.B required password=hunter2;" | has quotes around its value
          sasl.jaas.config=a.B required password=x hunter2; | must be one login module
          sasl.jaas.config=hunter2 required;                | must name a class
          sasl.jaas.config=${file:/secret:jaas}             | has a variable that no config provider
          request.timeout.ms=hunter2                        | must be a whole number
          metric.reporters=com.example.Reporter             | names com.example.Reporter
          ssl.truststore.location=DIR/absent.jks            | names no file that this user can read
          ssl.truststore.location=C:\\Kafka\\trust.jks      | names no file that this user can read
          ssl.truststore.location=DIR/ca.pem                | cannot be opened
          """)
  void whatCannotWorkIsRefusedWithItsLine(String line, String reason) {
    assertRefused(CONFLUENT_JAVA + line, "file:7: " + line.split("=", 2)[0] + " " + reason);
  }

  @Test
  void anIncompleteLoginIsRefused() {
    String sasl = "security.protocol=SASL_SSL\n";
    assertRefused(sasl, "file:1: security.protocol asks for a login");
    assertRefused(sasl + "sasl.password=hunter2", "file:2: sasl.password is half of a login");
    assertRefused(
        sasl + "sasl.username=me\nsasl.password=hunter2",
        "file:2: sasl.username needs sasl.mechanism");
    assertRefused(
        sasl + "sasl.username=me\nsasl.password=hunter2 #1",
        "file:2: sasl.username needs sasl.mechanism");
    assertRefused(
        sasl + "sasl.mechanisms=GSSAPI\nsasl.username=me\nsasl.password=hunter2",
        "file:2: sasl.mechanisms must be PLAIN, SCRAM");
  }

  /** Each of these files may have worked for some verb, so none is refused. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          schema.registry.url=https://{{ SR_ENDPOINT }} | 7: schema.registry.url still has a template's
          schema.registry.url=registry.test:8081        | 7: the schema registry cannot be used
          basic.auth.user.info=<API key>:<hunter2>      | 7: basic.auth.user.info still has a template's
          sasl.password=hunter2 # mine                  | 7: sasl.password has a # in its value
          sasl.password=hunter2\\x                      | 7: a backslash starts an escape
          sasl.mechansim=PLAIN                          | 7: sasl.mechansim is ignored
          enable.ssl.certificate.verification=false     | 7: enable.ssl.certificate.verification is ignored
          ssl.ca.location=probe                         | 7: ssl.ca.location is ignored
          security.protocol=PLAINTEXT                   | 4: sasl.jaas.config is ignored unless
          batch.size=1MB                                | 7: batch.size must be a whole number
          interceptor.classes=com.example.Tracer        | 7: interceptor.classes names com.example.Tracer
          """)
  void whatLooksWrongGetsAWarningWithItsLine(String line, String warning) {
    prepare(CONFLUENT_JAVA + line + "\nhunter2+wrapped=\"x\"");
    assertThat(warnings).singleElement().asString().startsWith("file:" + warning);
  }

  @Test
  void inAFileForBothKindsOfClientJavasNamesWin() {
    assertThat(prepare(CONFLUENT_JAVA + "sasl.mechanisms=GSSAPI\nsasl.username=a\nsasl.password=b"))
        .containsAllEntriesOf(prepare(CONFLUENT_JAVA));
    assertThat(warnings).isEmpty();
  }

  @Test
  void aConfigProviderServesEveryKindOfProperty() throws IOException {
    String jaas = PLAIN + " required username='KEY' password='hunter2';";
    Files.writeString(
        folder.resolve("secret"),
        "jaas=" + jaas + "\nurl=https://registry.test\nuser=KEY:hunter2\noffset=7\n");
    String file = CONFLUENT_JAVA + FILE_PROVIDER;
    assertThat(
            prepare(
                file
                    + """
                    sasl.jaas.config=${file:DIR/secret:jaas}
                    schema.registry.url=${file:DIR/secret:url}/path
                    basic.auth.user.info=${file:DIR/secret:user}
                    fencelog.accept.timestamps.until=${file:DIR/secret:offset}
                    """))
        .containsEntry("sasl.jaas.config", jaas)
        .containsEntry("schema.registry.url", "https://registry.test/path")
        .containsEntry("basic.auth.user.info", "KEY:hunter2")
        .containsEntry("fencelog.accept.timestamps.until", "7")
        .doesNotContainKey("config.providers");
    assertThat(warnings).isEmpty();

    assertRefused(file + "client.id=${file:DIR/absent:id}", "file:9: client.id cannot be resolved");
    assertRefused(
        file + "client.id=${file:DIR/secret:user}\nclient.rack=${file:DIR/absent:id}",
        "file:10: client.rack cannot be resolved");
    assertRefused(
        file + "sasl.jaas.config=${file:DIR/secret:absent}",
        "file:9: sasl.jaas.config has a variable");
    assertRefused(
        file + "config.providers.file.class=io.strimzi.kafka.KubernetesSecretConfigProvider",
        "file:9: config.providers.file.class names io.strimzi");
  }

  @Test
  void readingLineByLineChangesNoProperty() throws IOException {
    var random = new Random(1);
    String[] pieces = {"a", "b", "=", ":", " ", "\t", "\\", "\\", "#", "!", "\n", "\n", "\r\n"};
    for (int round = 0; round < 20_000; round++) {
      var text = new StringBuilder();
      random.ints(12, 0, pieces.length).forEach(piece -> text.append(pieces[piece]));
      var whole = new Properties();
      whole.load(new StringReader(text.toString()));
      whole.replaceAll((name, value) -> value.toString().strip());
      var byLine = new HashMap<Object, Object>();
      PropertiesFile.parse("file", text.toString())
          .forEach(line -> byLine.put(line.name(), line.value()));
      // A backslash at the very end may or may not make a property without a name.
      whole.remove("");
      byLine.remove("");
      assertThat(byLine).as("%s", text).isEqualTo(whole);
    }
  }

  @Test
  void anUnreadableFileIsNamed() throws IOException {
    Path file = folder.resolve("kafka.properties");
    assertThatThrownBy(() -> PropertiesFile.read(file)).hasMessageContaining("no such file");
    Files.writeString(file, "acks=all", UTF_16LE);
    assertThatThrownBy(() -> PropertiesFile.read(file)).hasMessageContaining("save it as UTF-8");
    Files.writeString(file, "acks=all\nssl.keystore.location=C:\\users");
    assertThatThrownBy(() -> PropertiesFile.read(file))
        .hasMessageStartingWith(file + ":2: a backslash");
  }
}
