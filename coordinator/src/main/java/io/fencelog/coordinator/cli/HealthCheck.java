package io.fencelog.coordinator.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.dev.embedded.Ports;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.SocketFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * The container image's health check, which can count on no program but Java. It asks the server on
 * loopback whether it is ready, and exits with 0 or 1. It runs every few seconds, so it loads no
 * library.
 */
public final class HealthCheck {
  private static final String PORT = "FENCELOG_HEALTH_PORT";
  private static final int TIMEOUT_MS = 10_000;

  private HealthCheck() {}

  public static void main(String[] arguments) throws GeneralSecurityException {
    System.exit(check(port(System.getenv())) ? 0 : 1);
  }

  /** For a Service named fencelog-server, Kubernetes sets the server's variable to a URL. */
  static String port(Map<String, String> variables) {
    return Stream.of(PORT, OptionVariables.PREFIX + "PORT")
        .map(name -> variables.getOrDefault(name, "").strip())
        .filter(value -> !value.isEmpty() && !value.contains("://"))
        .findFirst()
        .orElse("7411");
  }

  /** Docker keeps what this prints, and shows it in {@code docker inspect}. */
  private static boolean check(String port) throws GeneralSecurityException {
    try {
      String response = response(Integer.parseInt(port));
      int body = response.indexOf("\r\n\r\n");
      System.out.println(response.substring(Math.max(0, body)).strip());
      return response.matches("(?s)HTTP/1\\.[01] 200 .*");
    } catch (IllegalArgumentException e) {
      System.out.println(PORT + " must be a port number");
    } catch (IOException e) {
      System.out.printf("no answer on port %s (%s): %s%n", port, PORT, e.getMessage());
    }
    return false;
  }

  private static String response(int port) throws IOException, GeneralSecurityException {
    String plain;
    try {
      plain = ask(SocketFactory.getDefault(), port);
    } catch (ConnectException | SocketTimeoutException e) {
      throw e;
    } catch (IOException hungUp) {
      plain = "";
    }
    if (plain.startsWith("HTTP/")) {
      return plain;
    }
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(null, new TrustManager[] {new AnyCertificate()}, null);
    return ask(tls.getSocketFactory(), port);
  }

  private static String ask(SocketFactory sockets, int port) throws IOException {
    try (Socket socket = sockets.createSocket(Ports.LOOPBACK, port)) {
      socket.setSoTimeout(TIMEOUT_MS);
      socket.getOutputStream().write("GET /readyz HTTP/1.0\r\n\r\n".getBytes(US_ASCII));
      return new String(socket.getInputStream().readNBytes(4096), UTF_8);
    }
  }

  /**
   * Trusts any certificate. The server's is issued for its public name and not for loopback, and
   * the check neither sends nor receives a secret.
   */
  private static final class AnyCertificate implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) {}

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
