package io.fencelog.coordinator.demo;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;

/** The HTTP API, as the swarm's agents call it. */
final class Server {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final String url;

  Server(String url) {
    this.url = url;
  }

  /** Sends a command. The answer has a {@code code} if it was refused, or its outcome unknown. */
  JsonNode send(String command, Map<String, ?> fields) throws IOException, InterruptedException {
    var request =
        HttpRequest.newBuilder(URI.create(url + "/v1/" + command))
            .POST(HttpRequest.BodyPublishers.ofByteArray(JSON.writeValueAsBytes(fields)))
            .build();
    var response = http.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200
        && response.statusCode() != 409
        && response.statusCode() != 503) {
      throw new IOException(command + " was answered " + response.body().strip());
    }
    return JSON.readTree(response.body());
  }
}
