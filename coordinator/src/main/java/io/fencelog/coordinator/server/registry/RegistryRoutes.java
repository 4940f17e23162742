package io.fencelog.coordinator.server.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.registry.Subjects.Version;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/**
 * The part of Confluent's Schema Registry API that serializers, kcat and Kafka consoles use. It is
 * read-only: registering a schema only returns the id that the log has already bound to it.
 */
public final class RegistryRoutes implements Routes {
  /** A client's {@code schema.registry.url} is the server's URL and this. */
  public static final String PATH = "/registry";

  private static final String CONTENT_TYPE = "application/vnd.schemaregistry.v1+json";

  /** Twice the longest schema that can be bound. Parsed JSON takes many times its size in heap. */
  private static final int MAX_BODY_BYTES = 128 << 10;

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String FOREIGN =
      "Fencelog's built-in registry holds only Fencelog's own schemas. Use this subject's latest"
          + " version, or run Fencelog with --schema-registry.";

  private final Bindings bindings;

  public RegistryRoutes(Bindings bindings) {
    this.bindings = bindings;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    addSchemas(routes);
    addSubjects(routes);
    addSettings(routes);
    // Serializers first ask for a topic's associations, and go on only after a 404.
    Handler missing = refuse(Refusal.NO_SUCH_ROUTE, "The built-in registry has no such resource.");
    Handler readOnly = refuse(Refusal.NOT_PERMITTED, "The built-in registry is read-only.");
    routes.get(PATH + "/*", missing);
    routes.post(PATH + "/*", missing);
    routes.put(PATH + "/*", readOnly);
    routes.delete(PATH + "/*", readOnly);
    routes.exception(
        Refusal.class,
        (refusal, context) ->
            send(
                context.status(refusal.status()),
                Map.of(
                    "error_code",
                    refusal.code(),
                    "message",
                    String.valueOf(refusal.getMessage()))));
  }

  private void addSchemas(RoutesConfig routes) {
    String id = PATH + "/schemas/ids/{id}";
    routes.get(PATH + "/schemas/types", constant(List.of("AVRO")));
    routes.get(PATH + "/schemas", json(RegistryRoutes::list));
    routes.get(id, json((registry, call) -> Map.of("schema", byId(registry, call).text())));
    routes.get(id + "/schema", text(RegistryRoutes::byId));
    routes.get(id + "/subjects", json((registry, call) -> List.of(byId(registry, call).subject())));
    routes.get(id + "/versions", json((registry, call) -> List.of(place(byId(registry, call)))));
  }

  private void addSubjects(RoutesConfig routes) {
    String subject = PATH + "/subjects/{subject}";
    String version = subject + "/versions/{version}";
    routes.get(PATH + "/subjects", json(RegistryRoutes::subjects));
    routes.get(subject + "/versions", json(RegistryRoutes::numbers));
    routes.get(version, json((registry, call) -> whole(version(registry, call))));
    routes.get(version + "/schema", text(RegistryRoutes::version));
    routes.get(version + "/referencedby", json(RegistryRoutes::referrers));
    routes.post(subject, json(match(Refusal.SCHEMA_NOT_FOUND)));
    routes.post(subject + "/versions", json(match(Refusal.INVALID_SCHEMA)));

    String check = PATH + "/compatibility/subjects/{subject}/versions";
    routes.post(check, json(RegistryRoutes::compatibility));
    routes.post(check + "/{version}", json(RegistryRoutes::compatibility));
  }

  private static void addSettings(RoutesConfig routes) {
    routes.get(PATH, constant(Map.of()));
    routes.get(PATH + "/contexts", constant(List.of(".")));
    for (String scope : List.of("", "/{subject}")) {
      routes.get(PATH + "/config" + scope, constant(Map.of("compatibilityLevel", "FULL")));
      routes.get(PATH + "/mode" + scope, constant(Map.of("mode", "READONLY")));
    }
  }

  private static Version byId(Subjects registry, Context call) {
    return registry.byId(call.pathParam("id"));
  }

  private static Version version(Subjects registry, Context call) {
    return registry.version(call.pathParam("subject"), call.pathParam("version"));
  }

  private static List<String> subjects(Subjects registry, Context call) {
    String prefix = Optional.ofNullable(call.queryParam("subjectPrefix")).orElse("");
    // ":*:" stands for every context, and there is only the default one.
    String bare = prefix.replaceFirst("^:[*.]:", "");
    return registry.subjects().stream().filter(subject -> subject.startsWith(bare)).toList();
  }

  private static Object list(Subjects registry, Context call) {
    List<String> subjects = subjects(registry, call);
    boolean latestOnly = Boolean.parseBoolean(call.queryParam("latestOnly"));
    return registry.all().stream()
        .filter(version -> subjects.contains(version.subject()))
        .filter(version -> version.latest() || !latestOnly)
        .map(RegistryRoutes::whole)
        .toList();
  }

  private static Object numbers(Subjects registry, Context call) {
    return registry.versions(call.pathParam("subject")).stream().map(Version::version).toList();
  }

  private static Object referrers(Subjects registry, Context call) {
    version(registry, call);
    return List.of();
  }

  private static BiFunction<Subjects, Context, Object> match(int otherwise) {
    return (registry, call) ->
        whole(matching(registry, call).orElseThrow(() -> new Refusal(otherwise, FOREIGN)));
  }

  private static Object compatibility(Subjects registry, Context call) {
    boolean known = matching(registry, call).isPresent();
    return Map.of("is_compatible", known, "messages", known ? List.of() : List.of(FOREIGN));
  }

  private static Optional<Version> matching(Subjects registry, Context call) {
    var invalid =
        new Refusal(Refusal.INVALID_SCHEMA, "The body must be JSON with an Avro text in 'schema'.");
    if (call.bodyAsBytes().length > MAX_BODY_BYTES) {
      throw new Refusal(
          Refusal.INVALID_SCHEMA, "The body must be at most " + MAX_BODY_BYTES + " bytes.");
    }
    try {
      JsonNode body = JSON.readTree(call.bodyAsBytes());
      if (!body.path("schema").isTextual()
          || !body.path("schemaType").asText("AVRO").equals("AVRO")) {
        throw invalid;
      }
      return registry.matching(call.pathParam("subject"), body.path("schema").asText());
    } catch (IOException e) {
      throw invalid;
    }
  }

  private static Map<String, Object> place(Version version) {
    return Map.of("subject", version.subject(), "version", version.version());
  }

  private static Map<String, Object> whole(Version version) {
    return Map.of(
        "subject", version.subject(),
        "version", version.version(),
        "id", version.id(),
        "schemaType", "AVRO",
        "schema", version.text());
  }

  private Handler json(BiFunction<Subjects, Context, Object> answer) {
    return call -> send(call, answer.apply(bindings.subjects(), call));
  }

  private Handler text(BiFunction<Subjects, Context, Version> find) {
    return call -> write(call, find.apply(bindings.subjects(), call).text());
  }

  private static Handler constant(Object body) {
    return call -> send(call, body);
  }

  private static Handler refuse(int code, String message) {
    return call -> {
      throw new Refusal(code, message);
    };
  }

  private static void send(Context call, Object body) {
    write(call, JSON.valueToTree(body).toString());
  }

  private static void write(Context call, String json) {
    call.contentType(CONTENT_TYPE).result(json.getBytes(UTF_8));
  }
}
