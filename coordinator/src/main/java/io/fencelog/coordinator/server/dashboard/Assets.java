package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.Routes;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.NotFoundResponse;
import java.io.InputStream;
import java.util.Map;
import java.util.regex.Pattern;

/** Serves the page's files from the jar. They reveal nothing of any lease, so they need no key. */
final class Assets implements Routes {
  private static final Pattern NAME = Pattern.compile("[a-z-]+\\.([a-z]+)");
  private static final Map<String, String> TYPES =
      Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

  /** Requires Trusted Types and allows no policy, so that no script can turn text into markup. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
          + " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'; trusted-types 'none'";

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/", context -> send(context, "index.html", "text/html"), Authenticator.OPEN);
    routes.get("/ui/assets/{name}", Assets::asset, Authenticator.OPEN);
  }

  private static void asset(Context context) {
    var name = NAME.matcher(context.pathParam("name"));
    String type = name.matches() ? TYPES.get(name.group(1)) : null;
    if (type == null) {
      throw new NotFoundResponse();
    }
    send(context, name.group(), type);
  }

  private static void send(Context context, String name, String type) {
    InputStream file = Assets.class.getResourceAsStream("page/" + name);
    if (file == null) {
      throw new NotFoundResponse();
    }
    context
        .header("Content-Security-Policy", POLICY)
        .header("Referrer-Policy", "no-referrer")
        .contentType(type + "; charset=utf-8")
        .result(file);
  }
}
