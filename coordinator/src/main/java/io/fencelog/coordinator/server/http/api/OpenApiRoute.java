package io.fencelog.coordinator.server.http.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.NamespaceRouter;
import io.fencelog.coordinator.server.http.Routes;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.io.IOException;

/** Serves the document that describes the API. */
final class OpenApiRoute implements Routes {
  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/openapi.json", OpenApiRoute::send, Authenticator.OPEN);
  }

  /** A tool that follows the document must stay in the namespace from which it came. */
  private static void send(Context context) throws IOException {
    String name = context.attribute(NamespaceRouter.NAME);
    String base = name == null ? "/" : HttpServer.NAMESPACE_PREFIX + name;
    try (var file = requireNonNull(HttpServer.class.getResourceAsStream("openapi.json"))) {
      String document =
          new String(file.readAllBytes(), UTF_8)
              .replace("\"url\": \"/\"", "\"url\": \"" + base + "\"");
      context.contentType("application/json").result(document.getBytes(UTF_8));
    }
  }
}
