package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.fencelog.schemas.JsonHttp.Answer;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A client for any Confluent-compatible schema registry. Thread-safe; every call blocks, caches
 * nothing, and may throw {@link RegistryException}. It takes Confluent's property names:
 *
 * <ul>
 *   <li>{@code schema.registry.url}: one or more, comma-separated. The next is tried when one
 *       fails.
 *   <li>{@code basic.auth.credentials.source}: {@code URL}, {@code SASL_INHERIT}, or {@code
 *       USER_INFO} with {@code basic.auth.user.info}.
 *   <li>{@code bearer.auth.credentials.source}: {@code STATIC_TOKEN} with {@code
 *       bearer.auth.token}, or {@code OAUTHBEARER} with {@code bearer.auth.issuer.endpoint.url},
 *       {@code .client.id}, {@code .client.secret} and {@code .scope}. Either may have {@code
 *       bearer.auth.logical.cluster} and {@code .identity.pool.id}.
 *   <li>{@code schema.registry.ssl.*}: Kafka's trust store and key store properties, PEM included.
 *   <li>{@code http.connect.timeout.ms} and {@code http.read.timeout.ms}: 5 s each by default.
 * </ul>
 */
public final class RegistryClient {
  /** The one property that is required. */
  public static final String URL = "schema.registry.url";

  private static final int SUBJECT_NOT_FOUND = 40401;
  private static final int SCHEMA_NOT_FOUND = 40403;

  private final List<URI> urls;
  private final JsonHttp http;
  private final RegistryCredentials credentials;
  private volatile int lastToAnswer;

  /**
   * Validates the properties, without contacting the registry.
   *
   * @throws org.apache.kafka.common.KafkaException if the properties are invalid
   */
  public RegistryClient(Map<String, ?> properties) {
    var own = new RegistryProperties(properties);
    urls = own.urls(URL);
    http = new JsonHttp(own);
    credentials = new RegistryCredentials(own, http);
  }

  /** Registers a schema under a subject, unless it is there, and returns its id. */
  public int register(String subject, String schema) {
    return id(call(path(subject) + "/versions", schema));
  }

  /** The id of a schema that is registered under a subject. */
  public OptionalInt lookUp(String subject, String schema) {
    Answer answer = call(path(subject), schema);
    return absent(answer) ? OptionalInt.empty() : OptionalInt.of(id(answer));
  }

  /** The text of the schema with this id. */
  public Optional<String> schema(int id) {
    Answer answer = call("/schemas/ids/" + id, null);
    if (absent(answer)) {
      return Optional.empty();
    }
    JsonNode schema = answer.body().path("schema");
    if (answer.status() != 200 || !schema.isTextual()) {
      throw refusal(answer);
    }
    return Optional.of(schema.asText());
  }

  private static String path(String subject) {
    return "/subjects/" + URLEncoder.encode(subject, UTF_8).replace("+", "%20");
  }

  /**
   * Whether the registry says that the subject or schema does not exist. A 404 without one of these
   * error codes comes from a wrong URL, and says nothing about the schema.
   */
  private static boolean absent(Answer answer) {
    int code = answer.body().path("error_code").asInt();
    return answer.status() == 404 && (code == SUBJECT_NOT_FOUND || code == SCHEMA_NOT_FOUND);
  }

  private static int id(Answer answer) {
    JsonNode id = answer.body().path("id");
    if (answer.status() != 200 || !id.isInt()) {
      throw refusal(answer);
    }
    return id.intValue();
  }

  private static RegistryException refusal(Answer answer) {
    boolean denied = answer.status() == 401 || answer.status() == 403;
    String advice = denied ? "check the credentials" : "check that " + URL + " names a registry";
    return new RegistryException(
        "the schema registry answered HTTP %s: %s"
            .formatted(answer.status(), answer.body().path("message").asText(advice)),
        null);
  }

  private Answer call(String path, @Nullable String schema) {
    String body =
        schema == null
            ? null
            : JsonNodeFactory.instance.objectNode().put("schema", schema).toString();
    var failures = new ArrayList<String>();
    IOException cause = null;
    int first = lastToAnswer;
    for (int i = 0; i < urls.size(); i++) {
      int index = (first + i) % urls.size();
      URI url = urls.get(index);
      try {
        Map<String, String> headers = credentials.headers(url);
        headers.put("Content-Type", "application/vnd.schemaregistry.v1+json");
        Answer answer = http.call(URI.create(base(url) + path), headers, body);
        if (answer.status() < 500 && answer.status() != 408 && answer.status() != 429) {
          lastToAnswer = index;
          return answer;
        }
        failures.add("%s (HTTP %s)".formatted(base(url), answer.status()));
      } catch (IOException e) {
        cause = e;
        failures.add("%s (%s)".formatted(base(url), e));
      }
    }
    throw new RegistryException(
        "no schema registry answers at " + String.join(", ", failures), cause);
  }

  /** The URL without its user and password, which must not appear in an error message. */
  private static String base(URI url) {
    String port = url.getPort() < 0 ? "" : ":" + url.getPort();
    return url.getScheme() + "://" + url.getHost() + port + url.getRawPath().replaceAll("/+$", "");
  }
}
