package io.fencelog.bench.load;

import org.jspecify.annotations.Nullable;

/** Why a run cannot go on: a program is missing, or a system gave a wrong answer. */
public final class Failure extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Failure(String message) {
    super(message);
  }

  public Failure(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  /** The subject comes apart from the complaint, so that a check that passes builds no text. */
  public static void require(boolean expected, String complaint, Object subject) {
    if (!expected) {
      throw new Failure(complaint + ": " + subject);
    }
  }
}
