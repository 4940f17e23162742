package io.fencelog.cli;

import io.fencelog.cli.paths.PathException;
import io.fencelog.client.FencelogException;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.http.HttpFailure;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Why a verb failed: a one-line message, a JSON problem object for programs, and an exit code. */
public final class Failure extends FencelogException {
  private static final long serialVersionUID = 1;
  private static final String STOP = ". Stop the work that it guarded; do not use another token.";

  /** The fields whose options are not named after them. */
  private static final Map<String, String> RENAMED =
      Map.of("expectedVersion", "--expect-version", "idempotencyKey", "--request-id");

  private final int exit;
  private final transient Json problem;
  private final boolean refusal;

  private Failure(int exit, String message, Json problem, boolean refusal) {
    super(message);
    this.exit = exit;
    this.problem = problem;
    this.refusal = refusal;
  }

  public Failure(int exit, String message) {
    this(exit, message, new Json().with("code", codeOf(exit)).with("detail", message), false);
  }

  public static Failure usage(String message) {
    return new Failure(Exit.USAGE, message);
  }

  public static Failure lost(String message) {
    return new Failure(Exit.LOST, message + STOP);
  }

  /** Turns an error of the Java client into a failure, with advice on what to check. */
  public static Failure of(Throwable error) {
    if (error instanceof Failure failure) {
      return failure;
    }
    String message = String.valueOf(error.getMessage());
    if (error instanceof HttpFailure http) {
      return switch (http.kind()) {
        case REFUSED -> refused(new Json(http.problem()));
        case UNREACHABLE ->
            new Failure(
                Exit.UNAVAILABLE, message + "; start `fencelog dev`, or set --url or FENCELOG_URL");
        case UNTRUSTED ->
            new Failure(Exit.FAILED, message + "; for a private CA, set FENCELOG_CA_FILE");
        case NOT_FENCELOG -> new Failure(Exit.FAILED, message + "; check --url or FENCELOG_URL");
        case NO_TLS -> new Failure(Exit.FAILED, message);
      };
    }
    if (error instanceof PathException) {
      return usage(message);
    }
    if (error instanceof LeaseLostException) {
      return new Failure(Exit.LOST, message);
    }
    if (error instanceof UnavailableException) {
      // If the lease keeper gave up, its cause names the server and the trouble there.
      return error.getCause() instanceof UnavailableException cause
          ? of(cause)
          : new Failure(Exit.UNAVAILABLE, message);
    }
    return new Failure(Exit.FAILED, message);
  }

  /** Turns a server's refusal into a failure with the matching exit code. */
  public static Failure refused(Json problem) {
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
    String option = option(problem.text("field", ""));
    if (exit == Exit.LOST) {
      message += STOP;
    } else if (code.equals("UNAUTHENTICATED")) {
      message += " (the command line takes its key from FENCELOG_KEY)";
    } else if (option != null) {
      message = option + ": " + message;
    }
    return new Failure(exit, message, problem, true);
  }

  /**
   * The option for a field that a user would not recognise in the server's error, such as {@code
   * --max-hold} for {@code maxHoldMs}. Null for a field of one word, which needs no explaining.
   */
  private static @Nullable String option(String field) {
    if (!field.matches("[a-z]+([A-Z][a-z]+)+")) {
      return null;
    }
    String words = field.replaceFirst("Ms$", "").replaceAll("[A-Z]", "-$0");
    return RENAMED.getOrDefault(field, "--" + words.toLowerCase(Locale.ROOT));
  }

  /** The reason to put after "cannot read FILE: ". Java's own message is often only the path. */
  public static String reason(IOException e) {
    if (e instanceof NoSuchFileException) {
      return "no such file or folder";
    }
    return e instanceof AccessDeniedException
        ? "permission denied"
        : String.valueOf(e.getMessage());
  }

  public Failure adding(String advice) {
    return new Failure(exit, getMessage() + advice, problem, refusal);
  }

  /**
   * Replaces each name such as {@code tasks[3]} in a refusal with where the user gave that item.
   */
  public Failure naming(UnaryOperator<String> origin) {
    String message =
        Pattern.compile("(?<![^ ])(?:submit\\.)?((?:tasks|changes)\\[\\d+])(\\.(?=\\w))?")
            .matcher(getMessage())
            .replaceAll(
                item ->
                    Matcher.quoteReplacement(
                        origin.apply(item.group(1)) + (item.group(2) == null ? "" : ": ")));
    return exit == Exit.LOST ? this : new Failure(exit, message, problem, refusal);
  }

  public int exit() {
    return exit;
  }

  /** Whether the request was refused, and so is known to have had no effect. */
  public boolean isRefusal() {
    return refusal;
  }

  public String code() {
    return problem.text("code", "");
  }

  public Json problem() {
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
