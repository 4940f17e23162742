package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class EnvironmentProxyTest {
  @Test
  void aCallGoesThroughTheProxy() throws Exception {
    var proxy = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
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
  void noProxyCoversSubdomainsAndRanges() {
    var system = new Properties();
    EnvironmentProxy.apply(
        List.of("https://a.corp", "https://10.1.2.3:7411", "https://11.0.0.1", "https://notcorp"),
        Map.of("https_proxy", "http://my_proxy:3128/", "NO_PROXY", ".corp, 10.0.0.0/8"),
        system);

    assertThat(system)
        .containsEntry("https.proxyHost", "my_proxy")
        .containsEntry("http.nonProxyHosts", "localhost|127.*|[::1]|a.corp|10.1.2.3");
  }

  @Test
  void aVariableThatNoUrlNeedsIsIgnored() {
    var system = new Properties();
    EnvironmentProxy.apply(
        List.of("http://127.0.0.1:7411", "http://db"),
        Map.of("HTTP_PROXY", "socks5://p", "HTTPS_PROXY", "?", "no_proxy", "db"),
        system);

    assertThat(system).isEmpty();
  }

  @Test
  void anAddressThatJavaCannotUseIsNamedWithoutItsPassword() {
    assertThatThrownBy(
            () ->
                EnvironmentProxy.apply(
                    List.of("http://a"),
                    Map.of("HTTP_PROXY", "socks5://me:secret@p"),
                    new Properties()))
        .hasMessageContaining("HTTP_PROXY must be")
        .hasMessageNotContaining("secret");
  }
}
