package io.fencelog.cli.leases;

import io.fencelog.cli.Failure;
import io.fencelog.cli.input.TokenConverter;
import io.fencelog.cli.paths.NameTree;
import java.util.List;
import picocli.CommandLine.TypeConversionException;

/** The lease of the {@code run} or {@code work} that started this process, if one did. */
public final class InheritedLease {
  private static final String TOKEN = "FENCELOG_TOKEN";

  private InheritedLease() {}

  /** Its resource, or all of its set. Empty if there is no such lease. */
  public static List<String> resources() {
    String one = System.getenv().getOrDefault("FENCELOG_RESOURCE", "");
    List<String> set = System.getenv().getOrDefault("FENCELOG_RESOURCES", "").lines().toList();
    return set.contains(one) ? set : one.isEmpty() ? List.of() : List.of(one);
  }

  static boolean covers(String name) {
    return NameTree.covers(resources(), System.getenv("FENCELOG_SUBTREE") != null, name);
  }

  static boolean is(String resource, long token) {
    return String.valueOf(token).equals(System.getenv(TOKEN)) && resources().contains(resource);
  }

  /**
   * Its token, or a usage error.
   *
   * @param covered whether the request is about what this lease covers. The token must be used for
   *     nothing else, because unrelated leases that were granted in one step have the same token
   */
  static long token(boolean covered) {
    String token = System.getenv(TOKEN);
    if (token == null || !covered) {
      throw Failure.usage("give the lease's --token, or its --lease-file");
    }
    try {
      return new TokenConverter().convert(token);
    } catch (TypeConversionException e) {
      throw Failure.usage(TOKEN + ": " + e.getMessage());
    }
  }
}
