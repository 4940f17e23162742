package io.fencelog.coordinator.compatibility;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What a JSON Schema promises: to take what it took, or to give what it gave. */
final class JsonFacts {
  private static final Set<String> NOT_LIMITS =
      Set.of("description", "example", "properties", "items", "enum", "oneOf", "anyOf");

  final Set<String> lines = new TreeSet<>();
  private final JsonNode document;

  JsonFacts(JsonNode document) {
    this.document = document;
  }

  JsonNode resolve(JsonNode node) {
    return node.has("$ref") ? document.requiredAt(node.get("$ref").asText().substring(1)) : node;
  }

  /** All the limits on a value are one fact, since one more of them refuses more. */
  void takes(String where, JsonNode reference) {
    JsonNode schema = resolve(reference);
    Map<String, Object> limits = new TreeMap<>();
    for (var keyword : schema.properties()) {
      if (!NOT_LIMITS.contains(keyword.getKey()) && !keyword.getKey().equals("allOf")) {
        JsonNode value = keyword.getValue();
        limits.put(keyword.getKey(), value.isTextual() ? value.asText() : value);
      }
    }
    List<String> choices =
        Set.of("enum", "oneOf", "anyOf", "allOf").stream().filter(schema::has).sorted().toList();
    int parts = schema.path("allOf").size();
    lines.add(
        where
            + " "
            + limits
            + (choices.isEmpty() ? "" : " by " + choices)
            + (parts == 0 ? "" : " of " + parts));
    schema.path("enum").forEach(value -> lines.add(where + " may be " + value));
    schema
        .path("properties")
        .properties()
        .forEach(p -> takes(where + "." + p.getKey(), p.getValue()));
    if (schema.has("items")) {
      takes(where + "[]", schema.get("items"));
    }
    schema.path("oneOf").forEach(form -> takes(where + " (one of)", form));
    schema.path("anyOf").forEach(form -> takes(where + " (any of)", form));
    for (int part = 0; part < parts; part++) {
      takes(where + " (part " + part + ")", schema.get("allOf").get(part));
    }
  }

  /** Each field that is always there is a fact of its own, since one more harms no reader. */
  void gives(String where, JsonNode reference) {
    JsonNode schema = resolve(reference);
    if (schema.has("type")) {
      lines.add(where + " is " + schema.get("type").toString().replace("\"", ""));
    }
    schema.path("required").forEach(field -> lines.add(where + " always has " + field.asText()));
    schema.path("enum").forEach(value -> lines.add(where + " may be " + value));
    schema
        .path("properties")
        .properties()
        .forEach(p -> gives(where + "." + p.getKey(), p.getValue()));
    if (schema.has("items")) {
      gives(where + "[]", schema.get("items"));
    }
    if (schema.has("contentSchema")) {
      gives(where, schema.get("contentSchema"));
    }
    for (String choice : List.of("oneOf", "anyOf")) {
      for (int form = 0; form < schema.path(choice).size(); form++) {
        gives(where + " (form " + form + ")", schema.get(choice).get(form));
      }
    }
  }
}
