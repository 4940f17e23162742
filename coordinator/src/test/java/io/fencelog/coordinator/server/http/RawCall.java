package io.fencelog.coordinator.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.testing.Http;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;

/** A request on a socket of its own, for what an HTTP client would hide or refuse to do. */
public final class RawCall implements AutoCloseable {
  public final Socket socket = new Socket();

  RawCall(String url, String request) throws IOException {
    URI server = URI.create(url);
    socket.setSoTimeout(120_000);
    socket.setReceiveBufferSize(16 << 10);
    socket.connect(new InetSocketAddress(server.getHost(), server.getPort()));
    socket.getOutputStream().write(request.getBytes(UTF_8));
  }

  static RawCall get(String url, String path, String host) throws IOException {
    return new RawCall(
        url, "GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n");
  }

  public static RawCall acquire(String url, String template, Object... arguments)
      throws IOException {
    String body = Http.json(template, arguments);
    return new RawCall(
        url,
        "POST /v1/acquire HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: "
            + body.length()
            + "\r\n\r\n"
            + body);
  }

  /** All that the server sends, until it closes the connection. */
  public String response() throws IOException {
    try (socket) {
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
