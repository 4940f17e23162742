package io.fencelog.coordinator.tools.replay;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.CannotDecideException;
import java.util.OptionalLong;

/** Thrown when a replay cannot decide a record. The replay's state is as before that record. */
public final class UndecidableRecordException extends OperatorException {
  private static final long serialVersionUID = 1;

  private final long offset;

  /** The position is unknown if the record comes before the log has a genesis. */
  UndecidableRecordException(long offset, OptionalLong position, CannotDecideException cause) {
    super(
        position.isPresent()
            ? "the record at position %s cannot be decided (%s). `fencelog restore DIR --until %s` restores all that came before it"
                .formatted(position.getAsLong(), cause.getMessage(), position.getAsLong() - 1)
            : "the record at offset %s cannot be decided (%s), and nothing was decided before it"
                .formatted(offset, cause.getMessage()),
        cause);
    this.offset = offset;
  }

  /** For a snapshot that newer rules made, so that no record after it can be decided. */
  UndecidableRecordException(CannotDecideException cause) {
    super(String.valueOf(cause.getMessage()), cause);
    this.offset = 0;
  }

  public long offset() {
    return offset;
  }
}
