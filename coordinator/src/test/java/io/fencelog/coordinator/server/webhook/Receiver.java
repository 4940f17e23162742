package io.fencelog.coordinator.server.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.fencelog.coordinator.testing.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;

/** The other end of a webhook, on loopback. It answers as it is told, and then with 204. */
public final class Receiver implements AutoCloseable {
  /** In place of a status: begin an answer, and never finish it. */
  public static final int STALL = 0;

  /** A request that arrived. */
  public record Post(String target, String authorization, JsonNode body) {}

  public final Queue<Integer> answers = new ConcurrentLinkedQueue<>();
  public final List<Post> posts = new CopyOnWriteArrayList<>();
  private final HttpServer server;

  public Receiver() {
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/", this::answer);
    server.start();
  }

  private void answer(HttpExchange exchange) throws IOException {
    Integer status = answers.poll();
    posts.add(
        new Post(
            exchange.getRequestURI().toString(),
            String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")),
            Http.parse(new String(exchange.getRequestBody().readAllBytes(), UTF_8))));
    if (status != null && status == STALL) {
      exchange.sendResponseHeaders(200, 100);
    } else {
      exchange.getResponseHeaders().add("Location", "/elsewhere");
      exchange.sendResponseHeaders(status == null ? 204 : status, -1);
      exchange.close();
    }
  }

  /** With a secret in each part that can have one. */
  public String url() {
    return "http://user:s3cret%40@127.0.0.1:"
        + server.getAddress().getPort()
        + "/s3cret?key=s3cret";
  }

  /** Each event that has arrived, as its kind and resource. */
  public List<String> events() {
    return posts.stream()
        .flatMap(post -> post.body().path("events").valueStream())
        .map(event -> event.path("kind").asText() + " " + event.path("resource").asText())
        .toList();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
