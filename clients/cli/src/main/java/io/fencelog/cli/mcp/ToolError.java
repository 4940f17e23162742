package io.fencelog.cli.mcp;

import static java.util.Objects.requireNonNullElse;

import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Why a tool did not do what it was asked, and what the model should do next. */
final class ToolError extends RuntimeException {
  private static final long serialVersionUID = 1;

  ToolError(String message) {
    this(message, null);
  }

  private ToolError(String message, @Nullable Throwable cause) {
    super(message, cause, false, false);
  }

  /** The coordinator could not be reached, or would not let this process in. */
  static ToolError unanswered(ExecutionException e, String advice) {
    return new ToolError(advice, requireNonNullElse(e.getCause(), e));
  }

  String describe(String url, Function<Throwable, String> explain) {
    Throwable cause = getCause();
    return cause == null
        ? getMessage()
        : "Fencelog gave no decision: %s. %s If this goes on, tell the user to check Fencelog at %s."
            .formatted(explain.apply(cause), getMessage(), url);
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
