package io.fencelog.cli.leases;

import static java.util.stream.Collectors.joining;

import io.fencelog.cli.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an acquire asks for.
 *
 * @param names the resources, or for {@code HANDED} the holder, or for {@code TASK} the queue
 * @param conditions the request's other fields that decide what is granted. For paths they include
 *     the holder, so that an acquire that goes on from a lease file has the same one
 */
public record AcquireTarget(Kind kind, List<String> names, Map<String, Object> conditions) {
  /** The fields of a lease file that are not conditions. */
  private static final Set<String> OTHER_FIELDS =
      Set.of("resource", "anyOf", "allOf", "handedTo", "queue", "ticket", "token");

  /**
   * The kinds of acquire. The schema's own enum would load Avro for every verb that reads a lease
   * file.
   */
  public enum Kind {
    ONE,
    ANY,
    ALL,
    HANDED,
    TASK
  }

  AcquireTarget(Kind kind, List<String> names) {
    this(kind, names, Map.of());
  }

  static AcquireTarget one(String resource) {
    return new AcquireTarget(Kind.ONE, List.of(resource));
  }

  /** Reads what {@link #toJson} wrote. */
  static @Nullable AcquireTarget from(Json json) {
    var conditions = new LinkedHashMap<>(json.fields());
    conditions.keySet().removeAll(OTHER_FIELDS);
    List<String> any = json.texts("anyOf");
    List<String> all = json.texts("allOf");
    String holder = json.text("handedTo");
    String queue = json.text("queue");
    String resource = json.text("resource");
    if (!any.isEmpty()) {
      return new AcquireTarget(Kind.ANY, any, conditions);
    }
    if (!all.isEmpty()) {
      return new AcquireTarget(Kind.ALL, all, conditions);
    }
    if (holder != null) {
      return new AcquireTarget(Kind.HANDED, List.of(holder), conditions);
    }
    if (queue != null) {
      return new AcquireTarget(Kind.TASK, List.of(queue), conditions);
    }
    return resource == null ? null : new AcquireTarget(Kind.ONE, List.of(resource), conditions);
  }

  /** The fields of an acquire request that name this target. */
  Json toJson() {
    Json json =
        switch (kind) {
          case ONE -> new Json().with("resource", names.get(0));
          case ANY -> new Json().with("anyOf", names);
          case ALL -> new Json().with("allOf", names);
          case HANDED -> new Json().with("handedTo", names.get(0));
          case TASK -> new Json().with("queue", names.get(0));
        };
    conditions.forEach(json::with);
    return json;
  }

  /** Whether the coordinator picks the resource, so that only the grant names it. */
  boolean isPicked() {
    return kind == Kind.ANY || kind == Kind.HANDED || kind == Kind.TASK;
  }

  /** Whether the other target asks for the same, ignoring the order of the names. */
  boolean isLike(AcquireTarget other) {
    return Set.copyOf(names).equals(Set.copyOf(other.names))
        && request(names).equals(other.request(names));
  }

  /** The request for these names as the server would read it, whoever makes it. */
  private Object request(List<String> resources) {
    var command = KeeperCalls.command(new AcquireTarget(kind, resources, conditions));
    command.setHolder(null);
    return command;
  }

  public boolean isShared() {
    return new Json(conditions).isTrue("shared");
  }

  boolean isSubtree() {
    return new Json(conditions).isTrue("subtree");
  }

  /** The same kind of lease, on one resource. */
  AcquireTarget narrowedTo(String resource) {
    return new AcquireTarget(Kind.ONE, List.of(resource), conditions);
  }

  /** The body of a renewal or a release that names the attempt by its ticket. */
  Json byTicket(String ticket) {
    return switch (kind) {
      case ONE -> new Json().with("resource", names.get(0)).with("ticket", ticket);
      case ANY, ALL -> new Json().with("resources", names).with("ticket", ticket);
      case HANDED -> new Json().with("ticket", ticket);
      case TASK -> new Json().with("queue", names.get(0)).with("ticket", ticket);
    };
  }

  @Override
  public String toString() {
    String extent = extent(new Json(conditions));
    return subject() + (extent.isEmpty() ? "" : " (" + extent + ")");
  }

  /** The words for a lease's flags, which a plain lease has none of. */
  public static String extent(Json lease) {
    return Stream.of("shared", "subtree").filter(lease::isTrue).collect(joining(","));
  }

  private String subject() {
    return switch (kind) {
      case ONE -> quote(names);
      case ANY -> "any of " + quote(names);
      case ALL -> "all of " + quote(names);
      case HANDED -> "a lease handed to " + quote(names);
      case TASK -> "a task of " + quote(names);
    };
  }

  static String quote(List<String> names) {
    String shown = "'" + String.join("', '", names.subList(0, Math.min(3, names.size()))) + "'";
    return names.size() > 3 ? shown + " and " + (names.size() - 3) + " more" : shown;
  }
}
