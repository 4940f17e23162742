package io.fencelog.coordinator.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A caller of the HTTP API, with the headers that it sends each time. */
public record Http(String url, Map<String, String> headers) {
  public static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /** A response. */
  public record Reply(int status, HttpHeaders headers, String body) {
    public JsonNode json() {
      return parse(body);
    }

    /** The body, which must be that of a 200. */
    public JsonNode ok() {
      assertThat(status).as(body).isEqualTo(200);
      return json();
    }

    /** The body, which must be that of this refusal. */
    public JsonNode refused(int expected, String code) {
      assertThat(status).as(body).isEqualTo(expected);
      assertThat(headers.firstValue("Content-Type")).hasValue("application/problem+json");
      assertThat(json().path("code").asText()).as(body).isEqualTo(code);
      return json();
    }
  }

  public Http(String url) {
    this(url, Map.of());
  }

  public static JsonNode parse(String json) {
    try {
      return new ObjectMapper().readTree(json);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** JSON from a format string in which single quotes stand for double ones. */
  public static String json(String template, Object... arguments) {
    return template.replace('\'', '"').formatted(arguments);
  }

  public Http with(String header, String value) {
    var all = new HashMap<>(headers);
    all.put(header, value);
    return new Http(url, all);
  }

  public Reply get(String path) {
    return send(request(path)).join();
  }

  /** Posts a {@link #json} body, with no content type. */
  public Reply post(String path, String template, Object... arguments) {
    return postAsync(path, template, arguments).join();
  }

  public CompletableFuture<Reply> postAsync(String path, String template, Object... arguments) {
    return send(request(path).POST(BodyPublishers.ofString(json(template, arguments))));
  }

  /** Acquires a free resource for ten minutes, and returns the token. */
  public long acquire(String resource) {
    return post("/v1/acquire", "{'resource':'%s','ttlMs':600000}", resource)
        .ok()
        .path("token")
        .asLong();
  }

  public Reply write(String resource, long token, String key, String value) {
    return post(
        "/v1/write",
        "{'resource':'%s','token':%s,'key':'%s','value':'%s'}",
        resource,
        token,
        key,
        value);
  }

  public int waiters(String resource) {
    return get("/v1/status?resource=" + resource).ok().path("waiters").asInt();
  }

  public HttpRequest.Builder request(String path) {
    var request = HttpRequest.newBuilder(URI.create(url + path)).timeout(Duration.ofMinutes(2));
    headers.forEach(request::header);
    return request;
  }

  public static CompletableFuture<Reply> send(HttpRequest.Builder request) {
    return CLIENT
        .sendAsync(request.build(), BodyHandlers.ofString())
        .thenApply(
            response -> new Reply(response.statusCode(), response.headers(), response.body()));
  }
}
