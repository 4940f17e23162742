package io.fencelog.coordinator.http;

import io.fencelog.coordinator.log.OperatorException;
import io.javalin.Javalin;
import io.javalin.util.JavalinException;
import java.util.List;

/** A Javalin server, which answers what its {@link Routes} say and nothing else. */
public final class HttpServer implements AutoCloseable {
  private final Javalin javalin;
  private final String host;

  private HttpServer(Javalin javalin, String host) {
    this.javalin = javalin;
    this.host = host;
  }

  /** Starts to listen. Port 0 means a free one. */
  public static HttpServer start(String host, int port, List<Routes> parts) {
    Javalin javalin =
        Javalin.create(
            config -> {
              config.startup.showJavalinBanner = false;
              config.startup.showOldJavalinVersionWarning = false;
              config.startup.startupWatcherEnabled = false;
              config.http.prefer405over404 = true;
              parts.forEach(part -> part.addTo(config.routes));
            });
    try {
      return new HttpServer(javalin.start(host, port), host);
    } catch (JavalinException e) {
      throw new OperatorException(
          "cannot listen on %s:%s for HTTP: %s".formatted(host, port, e.getMessage()), e);
    }
  }

  public String url() {
    return "http://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + javalin.port();
  }

  @Override
  public void close() {
    javalin.stop();
  }
}
