package io.fencelog.client.internal;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One command's outcome, with what its reply said about it.
 *
 * @param position where in the log it was decided, or -1 if the client decided it
 * @param repeat whether its request had been seen before
 * @param problem the problem document, if an HTTP server sent this refusal
 */
public record Answer(
    Outcome outcome, long position, boolean repeat, @Nullable Map<String, Object> problem) {
  public Answer(Outcome outcome, long position, boolean repeat) {
    this(outcome, position, repeat, null);
  }

  /** A refusal that the client makes itself. */
  public static Answer refusal(Code code, @Nullable String message) {
    var outcome = new Outcome();
    outcome.setKind(OutcomeKind.REFUSED);
    outcome.setCode(code);
    outcome.setMessage(message);
    return new Answer(outcome, -1, false);
  }

  public boolean refused() {
    return outcome.getKind() == OutcomeKind.REFUSED;
  }

  public boolean refused(Code code) {
    return refused() && outcome.getCode() == code;
  }
}
