package io.fencelog.cli;

import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What an acquire asks for.
 *
 * @param names the resources, or for {@code HANDED} the holder
 */
record AcquireTarget(Kind kind, List<String> names, @Nullable String unlessKey) {
  enum Kind {
    ONE,
    ANY,
    ALL,
    HANDED
  }

  static AcquireTarget one(String resource) {
    return new AcquireTarget(Kind.ONE, List.of(resource), null);
  }

  /** Reads what {@link #toJson} wrote. */
  static @Nullable AcquireTarget from(Json json) {
    List<String> any = json.texts("anyOf");
    List<String> all = json.texts("allOf");
    String holder = json.text("handedTo");
    String resource = json.text("resource");
    if (!any.isEmpty()) {
      return new AcquireTarget(Kind.ANY, any, json.text("unlessKey"));
    }
    if (!all.isEmpty()) {
      return new AcquireTarget(Kind.ALL, all, null);
    }
    if (holder != null) {
      return new AcquireTarget(Kind.HANDED, List.of(holder), null);
    }
    return resource == null ? null : one(resource);
  }

  /** The fields of an acquire request that name this target. */
  Json toJson() {
    return switch (kind) {
      case ONE -> new Json().with("resource", names.get(0));
      case ANY -> new Json().with("anyOf", names).with("unlessKey", unlessKey);
      case ALL -> new Json().with("allOf", names);
      case HANDED -> new Json().with("handedTo", names.get(0));
    };
  }

  /** Whether the coordinator picks the resource, so that only the grant names it. */
  boolean isPicked() {
    return kind == Kind.ANY || kind == Kind.HANDED;
  }

  /** Whether the other target is the same, ignoring the order of the names. */
  boolean isLike(AcquireTarget other) {
    return kind == other.kind
        && Set.copyOf(names).equals(Set.copyOf(other.names))
        && Objects.equals(unlessKey, other.unlessKey);
  }

  /**
   * The body of the release that withdraws an attempt. Null for a hand-over, which the command line
   * does not withdraw.
   */
  @Nullable Json withdrawal(String ticket) {
    return switch (kind) {
      case ONE -> new Json().with("resource", names.get(0)).with("ticket", ticket);
      case ANY, ALL -> new Json().with("resources", names).with("ticket", ticket);
      case HANDED -> null;
    };
  }

  @Override
  public String toString() {
    return switch (kind) {
      case ONE -> quote(names);
      case ANY -> "any of " + quote(names);
      case ALL -> "all of " + quote(names);
      case HANDED -> "a lease handed to " + quote(names);
    };
  }

  static String quote(List<String> names) {
    String shown = "'" + String.join("', '", names.subList(0, Math.min(3, names.size()))) + "'";
    return names.size() > 3 ? shown + " and " + (names.size() - 3) + " more" : shown;
  }
}
