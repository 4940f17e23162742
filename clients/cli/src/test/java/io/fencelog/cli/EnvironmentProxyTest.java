package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class EnvironmentProxyTest {
  @Test
  void aCallGoesThroughTheProxy() throws Exception {
    var proxy = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    proxy.createContext(
        "/",
        call -> {
          byte[] answer = ("{\"asked\":\"" + call.getRequestURI() + "\"}").getBytes(UTF_8);
          call.sendResponseHeaders(200, answer.length);
          call.getResponseBody().write(answer);
          call.close();
        });
    proxy.start();
    Properties before = (Properties) System.getProperties().clone();
    try {
      var environment = Map.of("HTTP_PROXY", "127.0.0.1:" + proxy.getAddress().getPort());
      assertThat(
              Remote.of("http://fencelog.invalid:7411", null, environment)
                  .get("leases", new Json())
                  .fields())
          .containsEntry("asked", "http://fencelog.invalid:7411/v1/leases");
    } finally {
      System.setProperties(before);
      proxy.stop(0);
    }
  }

  @Test
  void noProxyCoversSubdomains() {
    var system = new Properties();
    EnvironmentProxy.apply(
        Map.of("https_proxy", "http://p:3128/", "NO_PROXY", ".corp, db:7411"), system);

    assertThat(system)
        .containsEntry("https.proxyHost", "p")
        .containsEntry("http.nonProxyHosts", "localhost|127.*|[::1]|corp|*.corp|db|*.db");
  }

  @Test
  void anAddressThatJavaCannotUseIsNamedWithoutItsPassword() {
    assertThatThrownBy(
            () ->
                EnvironmentProxy.apply(
                    Map.of("HTTP_PROXY", "socks5://me:secret@p"), new Properties()))
        .hasMessageContaining("HTTP_PROXY must be")
        .hasMessageNotContaining("secret");
  }
}
