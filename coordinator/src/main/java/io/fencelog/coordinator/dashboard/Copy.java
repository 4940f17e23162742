package io.fencelog.coordinator.dashboard;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.http.Problem;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Progress;
import java.util.function.Function;

/** This instance's copy of the state, and how far it had got when a query began. */
record Copy(State state, long position, long logTime, long appendTime) {
  /** Runs a query, or refuses with 503 if there is no copy to run it on. */
  static <T> T read(StateView view, Function<Copy, T> query) {
    return view.<T>read(
            state -> {
              Progress at = state.progress().get(State.ONLY);
              Genesis genesis = state.genesis().get(State.ONLY);
              if (at == null || genesis == null) {
                return null;
              }
              long position = genesis.getBase() + at.getOffset();
              return query.apply(new Copy(state, position, at.getLogTime(), at.getAppendTime()));
            })
        .orElseThrow(
            () ->
                Problem.unavailable(
                    "this instance has no copy of the state just now: it is starting, or two others"
                        + " are the active one and the standby"));
  }
}
