package io.fencelog.coordinator.http;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.rules.State;
import io.fencelog.state.Progress;
import org.jspecify.annotations.Nullable;

/**
 * How far a copy of the state has got. It holds all that was decided up to here, and perhaps more:
 * the progress is the last row that each step writes, and that a standby reads.
 */
record Moment(long position, long logTime) {
  /** Null if the copy is still empty. */
  static @Nullable Moment of(State state) {
    Progress progress = state.progress().get(State.ONLY);
    Genesis genesis = state.genesis().get(State.ONLY);
    return progress == null || genesis == null
        ? null
        : new Moment(genesis.getBase() + progress.getOffset(), progress.getLogTime());
  }

  static Problem noCopy() {
    return Problem.unavailable(
        "this instance has no copy of the state just now; try again, or ask another");
  }
}
