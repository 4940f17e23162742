package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.schemas.Namespace;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpURI;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Takes {@code /ns/NAME} off a request's path, and passes the request to that namespace's {@link
 * Mount}. A path without the prefix is the first namespace's. The {@link ProcessRoutes} get what
 * concerns the whole process, and what is for a namespace that is unknown or not running.
 */
public final class NamespaceRouter extends Handler.Abstract.NonBlocking {
  /** The request attribute for the name in the prefix, if there was one. */
  public static final String NAME = NamespaceRouter.class.getName();

  private static final String PREFIX = HttpServer.NAMESPACE_PREFIX;
  private static final Set<String> OF_PROCESS = Set.of("/metrics", "/metrics/", "/ui/namespaces");
  private static final Set<String> HEALTH = Set.of("/healthz", "/healthz/", "/readyz", "/readyz/");

  private final List<Namespace> namespaces;
  private final Map<String, Handler> running = new ConcurrentHashMap<>();
  private volatile @Nullable Handler process;

  NamespaceRouter(List<Namespace> namespaces) {
    this.namespaces = namespaces;
  }

  void setProcess(Handler handler) {
    process = handler;
  }

  void add(Namespace namespace, Handler handler) {
    running.put(namespace.name(), handler);
  }

  void remove(Namespace namespace) {
    running.remove(namespace.name());
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws Exception {
    String path = requireNonNullElse(request.getHttpURI().getCanonicalPath(), "");
    if (!path.startsWith(PREFIX)) {
      boolean forAll = namespaces.size() > 1 && HEALTH.contains(path);
      Handler first = forAll ? null : find(namespaces.get(0).name(), path);
      return orProcess(first).handle(request, response, callback);
    }
    int end = path.indexOf('/', PREFIX.length());
    String name = path.substring(PREFIX.length(), end < 0 ? path.length() : end);
    if (end < 0 && namespaces.stream().anyMatch(each -> each.name().equals(name))) {
      // The dashboard's links are relative, so they need the slash.
      response.setStatus(HttpStatus.PERMANENT_REDIRECT_308);
      response.getHeaders().put(HttpHeader.LOCATION, name + "/");
      callback.succeeded();
      return true;
    }
    String rest = end < 0 ? "/" : path.substring(end);
    request.setAttribute(NAME, name);
    HttpURI inner =
        HttpURI.build(request.getHttpURI(), rest, null, request.getHttpURI().getQuery());
    return orProcess(find(name, rest)).handle(Request.serveAs(request, inner), response, callback);
  }

  private @Nullable Handler find(String name, String path) {
    return OF_PROCESS.contains(path) ? null : running.get(name);
  }

  private Handler orProcess(@Nullable Handler handler) {
    return handler != null ? handler : requireNonNull(process);
  }
}
