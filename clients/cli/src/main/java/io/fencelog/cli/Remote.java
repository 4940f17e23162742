package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpRequest;
import io.fencelog.client.internal.http.Servers;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * The servers that a verb calls, as its options and environment describe them. The Java client's
 * {@link HttpApi} does the retries and the failover.
 *
 * @param timeout how long to try for an answer
 */
public record Remote(HttpApi api, Duration timeout) {
  static final String DEFAULT_URL = "http://127.0.0.1:7411";

  /** Long enough for a failover to a standby. */
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(20);

  /** Short, because if nothing listens, a wrong address is likelier than a restart. */
  private static final Duration DEFAULT_CONNECT_TIMEOUT = Duration.ofSeconds(2);

  public static Remote of(
      @Nullable String url, @Nullable Duration timeout, Map<String, String> environment) {
    String named = environment.getOrDefault("FENCELOG_URL", "");
    String urls = requireNonNullElse(url, named.isBlank() ? DEFAULT_URL : named);
    String key = environment.getOrDefault("FENCELOG_KEY", "").strip();
    if (!key.matches("[!-~]*")) {
      throw Failure.usage("FENCELOG_KEY has spaces or other characters that no key has");
    }

    String caFile = environment.getOrDefault("FENCELOG_CA_FILE", "");
    boolean ownTrust = !caFile.isEmpty() && urls.matches("(?is).*https:.*");
    try {
      var servers = new Servers(urls, key, ownTrust ? trusting(Path.of(caFile)) : null);
      EnvironmentProxy.apply(servers.urls(), environment, System.getProperties());
      return new Remote(
          new HttpApi(servers, requireNonNullElse(timeout, DEFAULT_CONNECT_TIMEOUT)),
          requireNonNullElse(timeout, DEFAULT_TIMEOUT));
    } catch (IllegalArgumentException e) {
      throw Failure.usage("--url or FENCELOG_URL: " + e.getMessage());
    }
  }

  /** The URLs, in the form that FENCELOG_URL takes. */
  public String urls() {
    return String.join(",", api.servers().urls());
  }

  /** How a transport is to send commands. The API key decides the principal. */
  public Call call(@Nullable String requestId) {
    return new Call("", false, requestId, timeout);
  }

  /** Returns the answer to a query, and throws a refusal as a {@link Failure}. */
  public Json get(String route, Json query) throws InterruptedException {
    return send(HttpRequest.get(route, query.fields(), timeout));
  }

  /**
   * Passes on each page of a list, and returns the last. Only the absence of {@code next} marks
   * that one, since any page may be empty.
   */
  public Json forEachPage(String route, Json query, Consumer<Json> pages)
      throws InterruptedException {
    query.with("limit", Protocol.MAX_ITEMS);
    while (true) {
      Json page = get(route, query);
      pages.accept(page);
      if (!page.has("next")) {
        return page;
      }
      query.with("after", page.requiredText("next"));
    }
  }

  /** Returns the answer to a command, and throws a refusal as a {@link Failure}. */
  public Json post(String route, Json body, @Nullable String requestId)
      throws InterruptedException {
    return send(HttpRequest.post(route, body.fields(), requestId, timeout));
  }

  private Json send(HttpRequest request) throws InterruptedException {
    try {
      return new Json(api.call(request).orThrow());
    } catch (FencelogException e) {
      throw Failure.of(e);
    }
  }

  private static SSLSocketFactory trusting(Path caFile) {
    try {
      return Servers.trusting(caFile);
    } catch (IOException e) {
      throw Failure.usage("cannot read FENCELOG_CA_FILE " + caFile + ": " + Failure.reason(e));
    } catch (GeneralSecurityException e) {
      throw Failure.usage("FENCELOG_CA_FILE " + caFile + " does not hold certificates in PEM");
    }
  }
}
