package io.fencelog.coordinator.server.dashboard;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.NamespaceStatus;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.schemas.Namespace;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.io.IOException;
import java.util.List;

/**
 * The dashboard's routes that belong to the process: the list of the namespaces that a key may
 * read, and the page's files for a namespace that is not running. So the page of a namespace that
 * has failed still opens, and leads to the others.
 */
public final class NamespaceChoice implements Routes {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The {@code first} namespace is the one that a URL without {@code /ns/NAME} leads to. */
  record Row(String name, boolean first, boolean failed) {}

  private final List<? extends NamespaceStatus> all;

  public NamespaceChoice(List<? extends NamespaceStatus> all) {
    this.all = all;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    new Assets().addTo(routes);
    routes.get("/ui/namespaces", this::list);
  }

  private void list(Context context) throws IOException {
    Caller caller = Authenticator.require(context, Verb.READ);
    Namespace first = all.get(0).namespace();
    List<Row> rows =
        all.stream()
            .filter(one -> caller.mayUse(one.namespace(), first))
            .map(
                one ->
                    new Row(one.namespace().name(), one.namespace().equals(first), one.hasFailed()))
            .toList();
    context.contentType("application/json").result(JSON.writeValueAsBytes(rows));
  }
}
