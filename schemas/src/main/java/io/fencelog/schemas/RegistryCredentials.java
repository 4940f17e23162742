package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.jspecify.annotations.Nullable;

/** The HTTP headers that authenticate this client to a registry. Thread-safe. */
final class RegistryCredentials {
  private static final String BASIC_SOURCE = "basic.auth.credentials.source";
  private static final String BEARER_SOURCE = "bearer.auth.credentials.source";
  private static final String AUTHORIZATION = "Authorization";
  private static final Pattern PRINTABLE = Pattern.compile("\\p{Print}+");

  private final Map<String, String> fixed = new HashMap<>();
  private final @Nullable Issuer issuer;

  RegistryCredentials(RegistryProperties properties, JsonHttp http) {
    String bearer =
        properties
            .get(BEARER_SOURCE)
            .orElse(properties.get("bearer.auth.token").isPresent() ? "STATIC_TOKEN" : "");
    userInfo(properties).ifPresent(userInfo -> fixed.put(AUTHORIZATION, basic(userInfo)));
    if (!bearer.isEmpty() && !fixed.isEmpty()) {
      throw new ConfigException("set either basic.auth.* or bearer.auth.*, not both");
    }
    switch (bearer) {
      case "STATIC_TOKEN" ->
          fixed.put(AUTHORIZATION, "Bearer " + properties.require("bearer.auth.token"));
      case "OAUTHBEARER", "" -> {}
      default -> throw new ConfigException(BEARER_SOURCE + " must be STATIC_TOKEN or OAUTHBEARER");
    }
    issuer = bearer.equals("OAUTHBEARER") ? new Issuer(properties, http) : null;
    properties
        .get("bearer.auth.logical.cluster")
        .ifPresent(id -> fixed.put("target-sr-cluster", id));
    properties
        .get("bearer.auth.identity.pool.id")
        .ifPresent(id -> fixed.put("Confluent-Identity-Pool-Id", id));
    if (!fixed.values().stream().allMatch(PRINTABLE.asMatchPredicate())) {
      throw new ConfigException(
          "a bearer.auth.* value has a character that is not printable ASCII");
    }
  }

  private static Optional<String> userInfo(RegistryProperties properties) {
    return switch (properties.get(BASIC_SOURCE).orElse("")) {
      case "" -> properties.get("basic.auth.user.info");
      case "URL" -> Optional.empty();
      case "USER_INFO" -> Optional.of(properties.require("basic.auth.user.info"));
      case "SASL_INHERIT" -> Optional.of(saslUser(properties.require("sasl.jaas.config")));
      default ->
          throw new ConfigException(BASIC_SOURCE + " must be URL, USER_INFO or SASL_INHERIT");
    };
  }

  private static String saslUser(String jaas) {
    Map<String, ?> options =
        JaasContext.loadClientContext(Map.of("sasl.jaas.config", new Password(jaas)))
            .configurationEntries()
            .get(0)
            .getOptions();
    if (!options.containsKey("username") || !options.containsKey("password")) {
      throw new ConfigException("SASL_INHERIT needs a username and password in sasl.jaas.config");
    }
    return options.get("username") + ":" + options.get("password");
  }

  private static String basic(String userInfo) {
    return "Basic " + Base64.getEncoder().encodeToString(userInfo.getBytes(UTF_8));
  }

  Map<String, String> headers(URI registry) throws IOException {
    var headers = new HashMap<>(fixed);
    if (issuer != null) {
      headers.put(AUTHORIZATION, "Bearer " + issuer.token());
    } else if (registry.getUserInfo() != null) {
      headers.putIfAbsent(AUTHORIZATION, basic(registry.getUserInfo()));
    }
    return headers;
  }

  /** Gets tokens by OAuth's client credentials grant, and keeps each for half its life. */
  private static final class Issuer {
    private final JsonHttp http;
    private final URI url;
    private final Map<String, String> headers;
    private final String form;
    private String token = "";
    private long staleAtNanos = System.nanoTime();

    Issuer(RegistryProperties properties, JsonHttp http) {
      this.http = http;
      url = properties.urls("bearer.auth.issuer.endpoint.url").get(0);
      String id = properties.require("bearer.auth.client.id");
      String secret = properties.require("bearer.auth.client.secret");
      headers =
          Map.of(
              AUTHORIZATION,
              basic(id + ":" + secret),
              "Content-Type",
              "application/x-www-form-urlencoded");
      form =
          "grant_type=client_credentials"
              + properties
                  .get("bearer.auth.scope")
                  .map(scope -> "&scope=" + URLEncoder.encode(scope, UTF_8))
                  .orElse("");
    }

    synchronized String token() throws IOException {
      long now = System.nanoTime();
      if (now - staleAtNanos >= 0) {
        JsonHttp.Answer answer = http.call(url, headers, form);
        String issued = answer.body().path("access_token").asText("");
        if (answer.status() != 200 || !PRINTABLE.matcher(issued).matches()) {
          throw new IOException(
              "the issuer at %s gave no token (HTTP %s)".formatted(url.getHost(), answer.status()));
        }
        token = issued;
        staleAtNanos =
            now + Duration.ofSeconds(answer.body().path("expires_in").asInt(0) / 2).toNanos();
      }
      return token;
    }
  }
}
