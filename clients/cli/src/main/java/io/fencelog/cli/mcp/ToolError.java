package io.fencelog.cli.mcp;

import static java.util.Objects.requireNonNullElse;

import java.util.concurrent.ExecutionException;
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
    Throwable cause = requireNonNullElse(e.getCause(), e);
    return new ToolError("Fencelog gave no decision: " + cause.getMessage() + ". " + advice, cause);
  }

  String describe(String url) {
    return getCause() == null
        ? getMessage()
        : getMessage() + " If this goes on, tell the user to check Fencelog at " + url + ".";
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
