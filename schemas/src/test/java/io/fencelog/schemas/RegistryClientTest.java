package io.fencelog.schemas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLParameters;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RegistryClientTest {
  private static final String ANN_SECRET = "Basic YW5uOnNlY3JldA==";

  private final FakeRegistry registry = new FakeRegistry();

  @AfterEach
  void close() {
    registry.close();
  }

  private RegistryClient client(String... pairs) {
    var properties = new HashMap<>(Map.of(RegistryClient.URL, registry.url()));
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      properties.put(parts[0], parts[1]);
    }
    return new RegistryClient(properties);
  }

  @Test
  void registersLooksUpAndFetches() {
    registry.answer("POST /base/subjects/a%2Fb%20c/versions", 200, "{\"id\":7}");
    registry.answer("POST /base/subjects/known", 200, "{\"id\":8,\"version\":1}");
    registry.answer("GET /base/schemas/ids/7", 200, "{\"schema\":\"\\\"int\\\"\"}");
    var client = client("schema.registry.url=" + registry.url() + "/base/");

    assertThat(client.register("a/b c", "\"int\"")).isEqualTo(7);
    assertThat(registry.calls.get(0).body()).isEqualTo("{\"schema\":\"\\\"int\\\"\"}");
    assertThat(registry.lastHeader("Authorization")).isNull();
    assertThat(client.lookUp("known", "\"int\"")).hasValue(8);
    assertThat(client.lookUp("other", "\"int\"")).isEmpty();
    assertThat(client.schema(7)).hasValue("\"int\"");
    assertThat(client.schema(9)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          404 | <html>Not here</html>     | names a registry
          200 | <html>Welcome</html>      | names a registry
          401 | ''                        | check the credentials
          422 | {"message":"Not allowed"} | HTTP 422: Not allowed
          503 | ''                        | no schema registry answers
          """)
  void anythingElseIsAnErrorNotAnAbsence(int status, String body, String message) {
    registry.answer("GET /schemas/ids/1", status, body);
    assertThatThrownBy(() -> client().schema(1))
        .isInstanceOf(RegistryException.class)
        .hasMessageContaining(message);
  }

  @Test
  void movesOnToTheNextUrlAndStaysThere() {
    try (var failing = new FakeRegistry()) {
      failing.answer("GET /schemas/ids/1", 500, "");
      registry.hold(1, "x");
      var client = client("schema.registry.url=" + failing.url() + ", " + registry.url());
      assertThat(client.schema(1)).hasValue("x");
      assertThat(client.schema(1)).hasValue("x");
      assertThat(failing.calls).hasSize(1);
    }
  }

  @Test
  void aPasswordInTheUrlIsSentButNeverShown() {
    var client = client("schema.registry.url=http://ann:secret@" + registry.address());
    client.schema(1);
    assertThat(registry.lastHeader("Authorization")).isEqualTo(ANN_SECRET);
    registry.close();
    assertThatThrownBy(() -> client.schema(1))
        .hasMessageContaining(registry.url())
        .hasMessageNotContaining("secret");
  }

  @Test
  void basicCredentialsComeFromUserInfoOrSasl() {
    client("basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=ann:secret").schema(1);
    client("schema.registry.basic.auth.user.info=ann:secret").schema(1);
    client(
            "basic.auth.credentials.source=SASL_INHERIT",
            "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
                + " username=\"ann\" password=\"secret\";")
        .schema(1);
    assertThat(registry.calls)
        .map(call -> call.headers().getFirst("Authorization"))
        .containsExactly(ANN_SECRET, ANN_SECRET, ANN_SECRET);
  }

  @Test
  void sendsAStaticBearerToken() {
    client(
            "bearer.auth.credentials.source=STATIC_TOKEN",
            "bearer.auth.token=t0",
            "bearer.auth.logical.cluster=lsrc-1")
        .schema(1);
    assertThat(registry.lastHeader("Authorization")).isEqualTo("Bearer t0");
    assertThat(registry.lastHeader("target-sr-cluster")).isEqualTo("lsrc-1");
  }

  @Test
  void asksTheIssuerAgainOnlyWhenItsTokenIsOld() {
    var client =
        client(
            "bearer.auth.credentials.source=OAUTHBEARER",
            "bearer.auth.issuer.endpoint.url=" + registry.url() + "/token",
            "bearer.auth.client.id=ann",
            "bearer.auth.client.secret=secret",
            "bearer.auth.scope=a b");
    registry.answer("POST /token", 200, "{\"access_token\":\"brief\",\"expires_in\":0}");
    client.schema(1);
    registry.answer("POST /token", 200, "{\"access_token\":\"long\",\"expires_in\":3600}");
    client.schema(1);
    client.schema(1);

    assertThat(registry.calls.get(0).body()).isEqualTo("grant_type=client_credentials&scope=a+b");
    assertThat(registry.calls)
        .map(call -> call.headers().getFirst("Authorization"))
        .containsExactly(ANN_SECRET, "Bearer brief", ANN_SECRET, "Bearer long", "Bearer long");
  }

  @ParameterizedTest
  @CsvSource({
    "schema.registry.url=, schema.registry.url is not set",
    "schema.registry.url=registry:8081, URLs like",
    "schema.registry.url=file:///schemas, URLs like",
    "basic.auth.credentials.source=USER_INFO, basic.auth.user.info is not set",
    "basic.auth.credentials.source=GUESS, must be URL",
    "bearer.auth.credentials.source=CUSTOM, must be STATIC_TOKEN",
    "bearer.auth.token=é, not printable",
    "http.read.timeout.ms=soon, http.read.timeout.ms",
  })
  void wrongPropertiesAreNamedAtOnce(String property, String message) {
    assertThatThrownBy(() -> client(property))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(message);
  }

  @Test
  void tlsChecksTheServerAndPresentsTheClient(@TempDir Path folder) throws Exception {
    String store = selfSigned(folder.resolve("store.p12"));
    var trust = Map.of("ssl.truststore.location", store, "ssl.truststore.password", "secret");
    var both = new HashMap<>(trust);
    both.putAll(Map.of("ssl.keystore.location", store, "ssl.keystore.password", "secret"));

    try (var secure = new FakeRegistry(mutualTls(both))) {
      secure.hold(1, "x");
      String named = "https://" + secure.address().replace("127.0.0.1", "localhost");
      String numbered = "https://" + secure.address();
      assertThat(tlsClient(named, both).schema(1)).hasValue("x");
      for (var refused :
          List.of(tlsClient(named, Map.of()), tlsClient(named, trust), tlsClient(numbered, both))) {
        assertThatThrownBy(() -> refused.schema(1)).isInstanceOf(RegistryException.class);
      }
      both.put("ssl.endpoint.identification.algorithm", "");
      assertThat(tlsClient(numbered, both).schema(1)).hasValue("x");
    }
  }

  private static RegistryClient tlsClient(String url, Map<String, String> tls) {
    var properties =
        new HashMap<>(Map.of(RegistryClient.URL, url, "http.read.timeout.ms", "60000"));
    tls.forEach((name, value) -> properties.put("schema.registry." + name, value));
    return new RegistryClient(properties);
  }

  private static HttpsServer mutualTls(Map<String, String> tls) throws Exception {
    var server = HttpsServer.create(FakeRegistry.ANY_PORT, 0);
    try (var factory = new DefaultSslEngineFactory()) {
      factory.configure(new ConfigDef().withClientSslSupport().parse(tls));
      server.setHttpsConfigurator(
          new HttpsConfigurator(factory.sslContext()) {
            @Override
            public void configure(HttpsParameters connection) {
              SSLParameters parameters = getSSLContext().getDefaultSSLParameters();
              parameters.setNeedClientAuth(true);
              connection.setSSLParameters(parameters);
            }
          });
    }
    return server;
  }

  private static String selfSigned(Path store) throws Exception {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    command.addAll(List.of("-genkeypair", "-keyalg", "EC", "-dname", "CN=localhost"));
    command.addAll(List.of("-storepass", "secret", "-keystore", store.toString()));
    assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
    return store.toString();
  }
}
