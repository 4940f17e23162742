package io.fencelog.schemas;

import java.util.List;
import java.util.regex.Pattern;

/**
 * One log with its coordinators, and the names of its topics.
 *
 * @param name up to 100 letters, digits, hyphens and underscores. It has no dots, so that an ACL on
 *     the prefix {@code name.} covers this namespace and no other
 */
public record Namespace(String name) {
  private static final Pattern VALID = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,99}");

  /** The namespace used where none is named. */
  public static final Namespace DEFAULT = new Namespace("fencelog");

  public Namespace {
    if (!VALID.matcher(name).matches()) {
      throw new IllegalArgumentException(
          "a namespace is 1 to 100 letters, digits, '-' and '_', and starts with a letter or digit");
    }
  }

  /** Every request, in one partition: the only source of truth. */
  public String commands() {
    return name + ".commands";
  }

  /** Replies and notices. */
  public String replies() {
    return name + ".replies";
  }

  /** Accepted writes and deletes. */
  public String writes() {
    return name + ".writes";
  }

  /** Changes of leases, and refusals. */
  public String events() {
    return name + ".events";
  }

  /** The four topics that clients see. */
  public List<String> topics() {
    return List.of(commands(), replies(), writes(), events());
  }

  @Override
  public String toString() {
    return name;
  }
}
