package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A loopback server that gives set answers and keeps what it was asked. */
final class FakeRegistry implements AutoCloseable {
  static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  record Call(String line, Headers headers, String body) {}

  private record Answer(int status, String body) {}

  final List<Call> calls = new CopyOnWriteArrayList<>();
  private final Map<String, Answer> answers = new ConcurrentHashMap<>();
  private final HttpServer server;

  FakeRegistry() {
    this(plain());
  }

  FakeRegistry(HttpServer server) {
    this.server = server;
    server.createContext(
        "/",
        exchange -> {
          String line = exchange.getRequestMethod() + " " + exchange.getRequestURI().getRawPath();
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          calls.add(new Call(line, exchange.getRequestHeaders(), body));
          Answer answer = answers.getOrDefault(line, new Answer(404, "{\"error_code\":40403}"));
          exchange.sendResponseHeaders(answer.status(), 0);
          exchange.getResponseBody().write(answer.body().getBytes(UTF_8));
          exchange.close();
        });
    server.start();
  }

  private static HttpServer plain() {
    try {
      return HttpServer.create(ANY_PORT, 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void answer(String line, int status, String body) {
    answers.put(line, new Answer(status, body));
  }

  void hold(int id, String schema) {
    String body = JsonNodeFactory.instance.objectNode().put("schema", schema).toString();
    answer("GET /schemas/ids/" + id, 200, body);
  }

  String address() {
    return "127.0.0.1:" + server.getAddress().getPort();
  }

  String url() {
    return "http://" + address();
  }

  String lastHeader(String name) {
    return calls.get(calls.size() - 1).headers().getFirst(name);
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
