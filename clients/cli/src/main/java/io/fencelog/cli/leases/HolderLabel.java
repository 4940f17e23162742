package io.fencelog.cli.leases;

import io.fencelog.cli.paths.Agent;
import org.jspecify.annotations.Nullable;

/** The holder that a verb names, from {@code --holder}, FENCELOG_HOLDER or a default. */
public final class HolderLabel {
  private HolderLabel() {}

  /** The label that the user chose, if any. */
  public static @Nullable String chosen(@Nullable String option) {
    String variable = System.getenv().getOrDefault("FENCELOG_HOLDER", "");
    return (option != null || variable.isEmpty()) ? option : variable;
  }

  /** The chosen label, or else user@host:pid. */
  public static String ofProcess(@Nullable String option) {
    return orDefault(option, ":" + ProcessHandle.current().pid());
  }

  /**
   * The chosen label, or else user@host. It has no process id, so that a repeat with the same
   * {@code --request-id} is an identical request.
   */
  static String ofUser(@Nullable String option) {
    return orDefault(option, "");
  }

  private static String orDefault(@Nullable String option, String suffix) {
    String chosen = chosen(option);
    return chosen != null ? chosen : System.getProperty("user.name") + "@" + Agent.host() + suffix;
  }
}
