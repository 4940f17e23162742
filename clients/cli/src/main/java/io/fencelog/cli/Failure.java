package io.fencelog.cli;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Map;

/** Why a verb failed: a one-line message, a JSON problem object for programs, and an exit code. */
final class Failure extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final String STOP = ". Stop the work that it guarded; do not use another token.";

  /** Maps the field names in the server's errors to the options that the user typed. */
  private static final Map<String, String> OPTIONS =
      Map.of(
          "ttlMs", "--ttl",
          "graceMs", "--grace",
          "waitMs", "--wait",
          "maxHoldMs", "--max-hold",
          "expectedVersion", "--expect-version",
          "ifToken", "--if-token",
          "anyOf", "--any-of",
          "allOf", "--all-of",
          "unlessKey", "--unless-key",
          "handedTo", "--handed-to");

  private final int exit;
  private final transient Json problem;

  private Failure(int exit, String message, Json problem) {
    super(message, null, false, false);
    this.exit = exit;
    this.problem = problem;
  }

  Failure(int exit, String message) {
    this(exit, message, new Json().with("code", codeOf(exit)).with("detail", message));
  }

  static Failure usage(String message) {
    return new Failure(Exit.USAGE, message);
  }

  static Failure lost(String message) {
    return new Failure(Exit.LOST, message + STOP);
  }

  /** Turns a server's refusal into a failure with the matching exit code. */
  static Failure refused(Json problem) {
    String code = problem.text("code", "");
    int exit =
        switch (code) {
          case "HELD", "QUEUE_FULL" -> Exit.HELD;
          case "STALE_TOKEN", "UNKNOWN_TOKEN", "UNKNOWN_TICKET", "LEASE_ENDED" -> Exit.LOST;
          case "VERSION_CONFLICT" -> Exit.VERSION_CONFLICT;
          case "NOT_FOUND" -> Exit.NOT_FOUND;
          case "FINISHED" -> Exit.FINISHED;
          case "INVALID", "TOO_LARGE", "REQUEST_ID_REUSED" -> Exit.USAGE;
          default -> Exit.FAILED;
        };
    String message = problem.text("detail", code).replaceFirst("\\.$", "");
    String option = OPTIONS.get(problem.text("field", ""));
    if (exit == Exit.LOST) {
      message += STOP;
    } else if (code.equals("UNAUTHENTICATED")) {
      message += " (the command line takes its key from FENCELOG_KEY)";
    } else if (option != null) {
      message = option + ": " + message;
    }
    return new Failure(exit, message, problem);
  }

  /** The reason to put after "cannot read FILE: ". Java's own message is often only the path. */
  static String reason(IOException e) {
    if (e instanceof NoSuchFileException) {
      return "no such file or folder";
    }
    return e instanceof AccessDeniedException
        ? "permission denied"
        : String.valueOf(e.getMessage());
  }

  Failure adding(String advice) {
    return new Failure(exit, getMessage() + advice, problem);
  }

  int exit() {
    return exit;
  }

  Json problem() {
    return problem;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }

  private static String codeOf(int exit) {
    return switch (exit) {
      case Exit.USAGE -> "INVALID";
      case Exit.LOST -> "LEASE_ENDED";
      case Exit.UNAVAILABLE -> "UNAVAILABLE";
      default -> "FAILED";
    };
  }
}
