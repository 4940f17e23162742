package io.fencelog.coordinator.streams;

import io.fencelog.avro.Genesis;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.rules.LeaseCounts;
import io.fencelog.coordinator.state.BadStateException;
import io.fencelog.coordinator.state.Replica;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.state.StoreClosedException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * This instance's copy of the state, active or standby, for any thread to read. Reading adds
 * nothing to the log and holds up no decision. The copy may lag, and it goes on changing during a
 * query, but a scan finds every row that exists from its start to its end.
 */
public final class StateView {
  private final StateFolder folder;
  private final Object stepLock;
  private final Role role;

  StateView(StateFolder folder, Object stepLock, Role role) {
    this.folder = folder;
    this.role = role;
    this.stepLock = stepLock;
  }

  /** A query's result, or nothing if it is null or this instance has no verified copy just now. */
  public <T> Optional<T> read(Function<StateQueries, @Nullable T> query) {
    try {
      return folder
          .replica()
          .filter(Replica::isVerified)
          .map(replica -> query.apply(new StateQueries(replica.view())));
    } catch (StoreClosedException | BadStateException e) {
      return Optional.empty();
    }
  }

  /** Queries the lease counts, or gives nothing on a standby. It blocks decisions, so be quick. */
  public <T> Optional<T> readLeaseCounts(Function<LeaseCounts, T> query) {
    synchronized (stepLock) {
      return Optional.ofNullable(role.leaseCounts()).map(query);
    }
  }

  public Optional<Settings> settings() {
    return this.<Genesis>read(StateQueries::genesis).map(Genesis::getSettings);
  }

  /** The texts of the schemas that the log has bound, by id. */
  public Map<Integer, String> schemas() {
    return this.<Map<Integer, String>>read(StateQueries::schemas).orElse(Map.of());
  }
}
