package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Map;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Blocking calls that are answered in JSON. It has no threads, so there is nothing to close. */
final class JsonHttp {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int MAX_ANSWER_BYTES = 4 << 20;
  private static final int DEFAULT_TIMEOUT_MS = 5_000;

  /** The body is a missing node if it was not JSON, as from a proxy. */
  record Answer(int status, JsonNode body) {}

  private final int connectTimeoutMs;
  private final int readTimeoutMs;
  private final @Nullable SSLSocketFactory tls;
  private final boolean verifiesHostNames;

  JsonHttp(RegistryProperties properties) {
    connectTimeoutMs = properties.millis("http.connect.timeout.ms", DEFAULT_TIMEOUT_MS);
    readTimeoutMs = properties.millis("http.read.timeout.ms", DEFAULT_TIMEOUT_MS);
    tls = properties.tls().orElse(null);
    verifiesHostNames = properties.verifiesHostNames();
  }

  /** A POST if there is a body, and otherwise a GET. */
  Answer call(URI url, Map<String, String> headers, @Nullable String body) throws IOException {
    var connection = (HttpURLConnection) url.toURL().openConnection();
    connection.setConnectTimeout(connectTimeoutMs);
    connection.setReadTimeout(readTimeoutMs);
    // A redirect could take the credentials to another host.
    connection.setInstanceFollowRedirects(false);
    if (tls != null && connection instanceof HttpsURLConnection secure) {
      secure.setSSLSocketFactory(tls);
      if (!verifiesHostNames) {
        secure.setHostnameVerifier((host, session) -> true);
      }
    }
    connection.setRequestProperty(
        "Accept", "application/vnd.schemaregistry.v1+json, application/json");
    headers.forEach(connection::setRequestProperty);
    if (body != null) {
      connection.setDoOutput(true);
      try (var out = connection.getOutputStream()) {
        out.write(body.getBytes(UTF_8));
      }
    }
    int status = connection.getResponseCode();
    try (InputStream in =
        status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
      return new Answer(
          status, JSON.readTree(in == null ? new byte[0] : in.readNBytes(MAX_ANSWER_BYTES)));
    } catch (JacksonException e) {
      return new Answer(status, MissingNode.getInstance());
    }
  }
}
