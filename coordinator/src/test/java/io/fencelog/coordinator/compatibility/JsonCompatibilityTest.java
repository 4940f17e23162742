package io.fencelog.coordinator.compatibility;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.Locale;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** The HTTP API and the MCP tools, by the documents that other tests keep in step with the code. */
class JsonCompatibilityTest {
  @Test
  void theHttpApi() throws IOException {
    JsonNode document = read("coordinator/server/http/openapi.json");
    var facts = new JsonFacts(document);
    for (var path : document.get("paths").properties()) {
      for (var method : path.getValue().properties()) {
        String route = method.getKey().toUpperCase(Locale.ROOT) + " " + path.getKey();
        describeRequest(route, method.getValue(), facts);
        describeAnswers(route, method.getValue(), facts);
      }
    }
    // The cursor was a name, and has become any string.
    var implied = new JsonFacts(document);
    if (facts.lines.contains("GET /v1/leases takes query after {type=string}")) {
      implied.takes("GET /v1/leases takes query after", document.at("/components/schemas/Text"));
    }
    Released.assertStillTrue("http.txt", facts.lines, implied.lines);
  }

  @Test
  void theMcpTools() throws IOException {
    JsonNode tools = read("cli/mcp/tools.json");
    var facts = new JsonFacts(tools);
    tools.forEach(tool -> facts.takes(tool.get("name").asText(), tool.get("inputSchema")));
    Released.assertStillTrue("mcp.txt", facts.lines);
  }

  private static void describeRequest(String route, JsonNode operation, JsonFacts facts) {
    var required = new TreeSet<String>();
    for (JsonNode reference : operation.path("parameters")) {
      JsonNode parameter = facts.resolve(reference);
      String name = parameter.get("in").asText() + " " + parameter.get("name").asText();
      facts.takes(route + " takes " + name, parameter.get("schema"));
      if (parameter.path("required").asBoolean()) {
        required.add(name);
      }
    }
    if (operation.at("/requestBody/required").asBoolean()) {
      required.add("body");
    }
    operation
        .at("/requestBody/content")
        .forEach(body -> facts.takes(route + " takes body", body.get("schema")));
    facts.lines.add(route + " is named " + operation.get("operationId").asText());
    facts.lines.add(route + " requires " + required);
    if (operation.has("security") && operation.get("security").isEmpty()) {
      facts.lines.add(route + " needs no key");
    }
  }

  private static void describeAnswers(String route, JsonNode operation, JsonFacts facts) {
    for (var status : operation.get("responses").properties()) {
      String answer = route + " gives " + status.getKey();
      JsonNode response = facts.resolve(status.getValue());
      response
          .path("headers")
          .fieldNames()
          .forEachRemaining(name -> facts.lines.add(answer + " with " + name));
      for (var content : response.get("content").properties()) {
        facts.lines.add(answer + " as " + content.getKey());
        boolean problem = content.getKey().equals("application/problem+json");
        facts.gives(problem ? "problem" : answer, content.getValue().get("schema"));
      }
    }
  }

  private JsonNode read(String resource) throws IOException {
    try (var in = getClass().getResourceAsStream("/io/fencelog/" + resource)) {
      return new ObjectMapper().readTree(in);
    }
  }
}
