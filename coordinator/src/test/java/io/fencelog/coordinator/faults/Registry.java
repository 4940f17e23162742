package io.fencelog.coordinator.faults;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Stands in for an outside schema registry, as far as init and a coordinator use one. */
final class Registry {
  private static final int PORT = 8081;
  private static final ObjectMapper JSON = new ObjectMapper();
  static final String URL = "http://" + Network.ROUTER + ":" + PORT;

  private final Map<String, String> schemasByPath = new ConcurrentHashMap<>();
  private final AtomicInteger ids = new AtomicInteger(100);
  private HttpServer server;

  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(Network.ROUTER, PORT), 0);
    server.createContext("/", this::answer);
    server.start();
  }

  void stop() {
    server.stop(0);
  }

  int register(String schema) {
    int id = ids.incrementAndGet();
    schemasByPath.put("/schemas/ids/" + id, schema);
    return id;
  }

  private void answer(HttpExchange exchange) throws IOException {
    String schema = schemasByPath.get(exchange.getRequestURI().getPath());
    Map<String, ?> body;
    if (exchange.getRequestMethod().equals("POST")) {
      body =
          Map.of("id", register(JSON.readTree(exchange.getRequestBody()).get("schema").asText()));
    } else {
      body = schema == null ? Map.of("error_code", 40403) : Map.of("schema", schema);
    }
    exchange.sendResponseHeaders(body.containsKey("error_code") ? 404 : 200, 0);
    try (var out = exchange.getResponseBody()) {
      out.write(JSON.writeValueAsBytes(body));
    }
  }
}
