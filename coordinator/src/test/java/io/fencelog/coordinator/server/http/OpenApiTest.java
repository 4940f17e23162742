package io.fencelog.coordinator.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.RecordJson;
import io.fencelog.coordinator.server.http.api.CommandInput;
import io.fencelog.schemas.CommandShape;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Keeps the document in step with the code. {@code CommandsIT} compares its routes. */
class OpenApiTest {
  private static JsonNode at(String pointer) throws IOException {
    return new ObjectMapper().readTree(HttpServer.class.getResource("openapi.json")).at(pointer);
  }

  private static List<String> properties(String schema) throws IOException {
    var names = new ArrayList<String>();
    at("/components/schemas/" + schema + "/properties").fieldNames().forEachRemaining(names::add);
    return names;
  }

  private static List<String> fields(Schema schema) {
    return new ArrayList<>(schema.getFields().stream().map(Schema.Field::name).toList());
  }

  private static JsonNode resolve(JsonNode node) throws IOException {
    return node.has("$ref") ? at(node.get("$ref").asText().substring(1)) : node;
  }

  /** The fields of a route's body or query, with their schemas, and those that are required. */
  private record Documented(Map<String, JsonNode> fields, List<String> required) {}

  private static Documented documented(CommandRoute route) throws IOException {
    var found = new Documented(new HashMap<>(), new ArrayList<>());
    JsonNode path = at("/paths/~1v1~1" + route.segment());
    for (JsonNode reference : path.at("/get/parameters")) {
      JsonNode parameter = resolve(reference);
      found.fields.put(parameter.get("name").asText(), resolve(parameter.get("schema")));
      if (parameter.path("required").asBoolean()) {
        found.required.add(parameter.get("name").asText());
      }
    }
    JsonNode body = resolve(path.at("/post/requestBody/content/application~1json/schema"));
    for (Map.Entry<String, JsonNode> property : body.path("properties").properties()) {
      found.fields.put(property.getKey(), resolve(property.getValue()));
    }
    body.path("required").forEach(name -> found.required.add(name.asText()));
    return found;
  }

  @ParameterizedTest
  @EnumSource
  void eachRouteHasTheFieldsAndTypesOfItsCommands(CommandRoute route) throws IOException {
    Map<String, JsonNode> documented = documented(route).fields;
    assertThat(documented.keySet()).hasSameElementsAs(CommandInput.fields(route));
    for (CommandKind kind : route.kinds()) {
      for (String name : CommandRoute.fields(kind)) {
        String type =
            switch (type(name)) {
              case LONG, INT -> "integer";
              case BYTES, ENUM -> "string";
              case RECORD -> "object";
              default -> type(name).getName();
            };
        assertThat(documented.get(CommandRoute.jsonName(kind, name)).path("type").asText())
            .as(name)
            .isEqualTo(type);
      }
    }
  }

  /** An acquire requires one of several fields, and bytes come in one of two. */
  @ParameterizedTest
  @EnumSource(names = "ACQUIRE", mode = EnumSource.Mode.EXCLUDE)
  void eachRouteRequiresWhatItsCommandDoes(CommandRoute route) throws IOException {
    assertThat(documented(route).required)
        .containsExactlyInAnyOrderElementsOf(
            CommandShape.of(route.kinds().get(0)).required().stream()
                .filter(name -> type(name) != Schema.Type.BYTES)
                .toList());
  }

  private static Schema.Type type(String field) {
    return RecordJson.type(Command.getClassSchema().getField(field)).getType();
  }

  @Test
  void theStreamsHaveTheFieldsOfTheirRecords() throws IOException {
    List<String> write = fields(Write.getClassSchema());
    write.add("valueBase64");
    assertThat(properties("WriteRecord")).hasSameElementsAs(write);
    assertThat(properties("EventRecord")).hasSameElementsAs(fields(Event.getClassSchema()));
  }
}
