package io.fencelog.coordinator.server.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * The resources whose names start with any of some prefixes.
 *
 * @param prefixes in the store's order, and with none inside another, so that scanning each in turn
 *     meets every resource once and in order
 */
public record Scope(List<String> prefixes) {
  private static final Comparator<String> STORE_ORDER =
      (a, b) -> Arrays.compareUnsigned(a.getBytes(UTF_8), b.getBytes(UTF_8));

  public static final Scope ALL = new Scope(List.of(""));

  public Scope {
    List<String> given = prefixes;
    prefixes =
        given.stream()
            .distinct()
            .filter(p -> given.stream().noneMatch(other -> !p.equals(other) && p.startsWith(other)))
            .sorted(STORE_ORDER)
            .toList();
  }

  public boolean contains(String resource) {
    for (String prefix : prefixes) {
      if (resource.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }

  /** The prefixes that have names at or after this one, or else just the last. */
  public List<String> from(String name) {
    int first = 0;
    while (first < prefixes.size() - 1
        && !name.startsWith(prefixes.get(first))
        && STORE_ORDER.compare(name, prefixes.get(first)) > 0) {
      first++;
    }
    return prefixes.subList(first, prefixes.size());
  }

  /** The part of this scope that lies under a prefix. The result may be empty. */
  public Scope within(String prefix) {
    return new Scope(
        contains(prefix)
            ? List.of(prefix)
            : prefixes.stream().filter(own -> own.startsWith(prefix)).toList());
  }
}
