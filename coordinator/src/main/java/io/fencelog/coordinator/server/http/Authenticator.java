package io.fencelog.coordinator.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.internal.Refusals;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.schemas.Namespace;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.security.RouteRole;
import java.util.Base64;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/**
 * Authenticates each request before its route runs. If the server has API keys, every route needs
 * one unless it is registered with {@link #OPEN}. The route then authorizes the caller with {@link
 * #require} or {@link #readable}.
 */
public final class Authenticator implements Routes {
  /**
   * Marks a route that needs no key, because it reveals nothing about any lease: {@code
   * routes.get(path, handler, Authenticator.OPEN)}.
   */
  public static final RouteRole OPEN = new RouteRole() {};

  private static final String AUTHORIZER = Authorizer.class.getName();

  /** Matches localhost names and IP addresses, which an attacker's DNS cannot rebind. */
  private static final Pattern OWN_NAME =
      Pattern.compile("(.*\\.)?localhost\\.?|[0-9.]+|\\[[0-9a-f:.]+]");

  private static final Pattern PORT = Pattern.compile(":[0-9]*$");
  private static final Pattern SPACES = Pattern.compile(" +");

  private final Listener listener;
  private final Predicate<Caller> belongs;
  private final Namespace namespace;

  private Authenticator(Listener listener, Predicate<Caller> belongs, Namespace namespace) {
    this.listener = listener;
    this.belongs = belongs;
    this.namespace = namespace;
  }

  /** Admits only the keys of one namespace. */
  static Authenticator forNamespace(Listener listener, Namespace namespace, Namespace first) {
    return new Authenticator(listener, caller -> caller.mayUse(namespace, first), namespace);
  }

  /** Admits every key, for routes that check its namespaces themselves. */
  static Authenticator forAnyNamespace(Listener listener) {
    return new Authenticator(listener, caller -> true, Namespace.DEFAULT);
  }

  static Problem otherNamespace(Namespace namespace) {
    return Problem.forbidden("this key is not for namespace " + namespace);
  }

  /** Refuses a caller who lacks a verb. */
  public static Caller require(Context context, Verb verb) {
    return authorizer(context).require(verb);
  }

  /** Refuses a caller who may not do this to this resource. */
  public static Caller require(Context context, Verb verb, String resource) {
    return authorizer(context).require(verb, resource);
  }

  /** The part of the caller's scope under a prefix. Refuses a caller who may read none of it. */
  public static Scope readable(Context context, String prefix) {
    return authorizer(context).readable(prefix);
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.beforeMatched(
        context -> {
          context.header("Cache-Control", "no-store").header("X-Content-Type-Options", "nosniff");
          if (!context.routeRoles().contains(OPEN)) {
            context.attribute(
                AUTHORIZER, admit(ServletContextRequest.getServletContextRequest(context.req())));
          }
        });
  }

  /** The principal that a request is charged to, or null if it needs a key and has no valid one. */
  public @Nullable String principal(@Nullable String authorization) {
    Keys keys = listener.keys();
    if (keys == null) {
      return Caller.ANONYMOUS.principal();
    }
    try {
      return keys.find(secret(requireNonNullElse(authorization, "")))
          .filter(belongs)
          .map(Caller::principal)
          .orElse(null);
    } catch (Problem malformed) {
      return null;
    }
  }

  /** The caller of an open route, if it would have been admitted to any other. */
  Optional<Caller> find(Context context) {
    try {
      return Optional.of(
          admit(ServletContextRequest.getServletContextRequest(context.req())).caller());
    } catch (Problem refused) {
      return Optional.empty();
    }
  }

  Authorizer admit(Request request) {
    HttpFields headers = request.getHeaders();
    refuseOtherOrigins(headers);
    Keys keys = listener.keys();
    if (keys == null) {
      refuseOtherNames(headers);
      return new Authorizer(Caller.ANONYMOUS, () -> true);
    }
    String secret = secret(requireNonNullElse(headers.get(HttpHeader.AUTHORIZATION), ""));
    if (secret.isEmpty()) {
      throw Problem.unauthenticated("this server needs an API key: Authorization: Bearer KEY");
    }
    Caller caller =
        keys.find(secret)
            .orElseThrow(() -> Problem.unauthenticated("the API key is wrong, or was removed"));
    if (!belongs.test(caller)) {
      throw otherNamespace(namespace);
    }
    return new Authorizer(caller, () -> keys.find(secret).filter(caller::equals).isPresent());
  }

  /**
   * Extracts the API key from an Authorization header. Schema registry clients support only basic
   * authentication, so the key may also be given as the password or the user name.
   */
  private static String secret(String authorization) {
    String[] parts = SPACES.split(authorization.strip(), 2);
    if (parts.length == 2 && parts[0].equalsIgnoreCase("Bearer")) {
      return parts[1];
    }
    if (parts.length == 2 && parts[0].equalsIgnoreCase("Basic")) {
      try {
        String[] pair = new String(Base64.getDecoder().decode(parts[1]), UTF_8).split(":", 2);
        return pair.length == 2 && !pair[1].isEmpty() ? pair[1] : pair[0];
      } catch (IllegalArgumentException e) {
        throw Problem.unauthenticated("the basic credentials are not Base64");
      }
    }
    return "";
  }

  /**
   * Blocks cross-site request forgery. The API accepts any content type, so any web page could send
   * it a request without a CORS preflight. The check uses the headers in which a browser names a
   * request's origin, and which a page cannot set.
   */
  private static void refuseOtherOrigins(HttpFields headers) {
    String site = headers.get("Sec-Fetch-Site");
    String origin = headers.get(HttpHeader.ORIGIN);
    boolean own =
        site != null
            ? site.equals("same-origin") || site.equals("none")
            : origin == null
                || origin
                    .replaceFirst("^https?://", "")
                    .equalsIgnoreCase(headers.get(HttpHeader.HOST));
    if (!own) {
      throw Problem.forbidden("a web page on another origin may not use this server");
    }
  }

  /**
   * Blocks DNS rebinding. A page whose DNS name has been pointed at this server counts as
   * same-origin, and only the Host header reveals it. Such a page has no API key, so a server with
   * keys does not need this check.
   */
  private void refuseOtherNames(HttpFields headers) {
    String name =
        PORT.matcher(requireNonNullElse(headers.get(HttpHeader.HOST), "localhost"))
            .replaceFirst("");
    if (!OWN_NAME.matcher(name.toLowerCase(Locale.ROOT)).matches()
        && !name.equalsIgnoreCase(listener.host())
        && listener.hostNames().stream().noneMatch(name::equalsIgnoreCase)) {
      throw Problem.forbidden(
          "this server has no keys, and does not answer to the name %s; start it with --keys, or with --allow-host for that name"
              .formatted(Refusals.quote(name)));
    }
  }

  public static Authorizer authorizer(Context context) {
    return requireNonNull(context.<Authorizer>attribute(AUTHORIZER), "an open route has no caller");
  }
}
