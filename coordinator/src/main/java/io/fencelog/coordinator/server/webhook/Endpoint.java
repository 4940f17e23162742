package io.fencelog.coordinator.server.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpRequest;
import java.util.Base64;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A webhook's URL. Only its host and port are ever shown, since the rest may be a secret. */
public final class Endpoint {
  private final URI uri;
  private final @Nullable String authorization;

  private Endpoint(URI uri, @Nullable String authorization) {
    this.uri = uri;
    this.authorization = authorization;
  }

  /**
   * Reads a URL. A user and password in it are sent as basic authentication.
   *
   * @throws IllegalArgumentException that says what is wrong, and quotes none of it
   */
  public static Endpoint parse(String url) {
    URI uri;
    try {
      uri = new URI(url.strip());
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(
          "is not a URL (%s)".formatted(e.getReason().toLowerCase(Locale.ROOT)));
    }
    String scheme = String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT);
    if (!Set.of("http", "https").contains(scheme)) {
      throw new IllegalArgumentException("must start with http:// or https://");
    }
    if (uri.getHost() == null || uri.getPort() == 0 || uri.getPort() > 65_535) {
      throw new IllegalArgumentException(
          "has no valid host and port: a host has no _, and a password's @ / ? and # are percent-encoded");
    }
    String user = uri.getUserInfo();
    if (user == null) {
      return new Endpoint(uri, null);
    }
    byte[] pair = (user.contains(":") ? user : user + ":").getBytes(UTF_8);
    return new Endpoint(uri, "Basic " + Base64.getEncoder().encodeToString(pair));
  }

  HttpRequest.Builder request() {
    HttpRequest.Builder request = HttpRequest.newBuilder(uri);
    return authorization == null ? request : request.header("Authorization", authorization);
  }

  @Override
  public String toString() {
    return uri.getHost() + (uri.getPort() < 0 ? "" : ":" + uri.getPort());
  }
}
