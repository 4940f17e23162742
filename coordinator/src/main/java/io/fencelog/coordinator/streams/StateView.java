package io.fencelog.coordinator.streams;

import io.fencelog.avro.Genesis;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.rules.Census;
import io.fencelog.coordinator.rules.State;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.jspecify.annotations.Nullable;

/**
 * This instance's copy of the state, active or standby, for any thread to read. Reading adds
 * nothing to the log, but the copy may lag, and it goes on changing during a query.
 */
public final class StateView {
  private final State state;
  private final Object stepLock;
  private final Role role;

  StateView(KafkaStreams streams, Object stepLock, Role role) {
    this.role = role;
    this.stepLock = stepLock;
    var query =
        StoreQueryParameters.fromNameAndType(
                StreamsStore.NAME, QueryableStoreTypes.<Bytes, byte[]>keyValueStore())
            .enableStaleStores();
    state =
        State.in(
            new StreamsStore(
                () -> {
                  try {
                    return streams.store(query);
                  } catch (IllegalStateException notRunning) {
                    throw new InvalidStateStoreException("not running", notRunning);
                  }
                }));
  }

  /** A query's result, or nothing if it is null or this instance has no copy just now. */
  public <T> Optional<T> read(Function<State, @Nullable T> query) {
    try {
      return Optional.ofNullable(query.apply(state));
    } catch (InvalidStateStoreException e) {
      return Optional.empty();
    }
  }

  /**
   * As {@link #read}, for a scan that must miss nothing: a step can evict a row from Kafka Streams'
   * cache after the scan has passed over RocksDB. Decisions wait meanwhile, so keep it short.
   */
  public <T> Optional<T> readBetweenSteps(Function<State, @Nullable T> query) {
    synchronized (stepLock) {
      return read(query);
    }
  }

  /** A query of the rules' counts, or nothing on a standby. Decisions wait meanwhile. */
  public <T> Optional<T> readCensus(Function<Census, T> query) {
    synchronized (stepLock) {
      return Optional.ofNullable(role.census()).map(query);
    }
  }

  public Optional<Settings> settings() {
    return this.<Genesis>read(state -> state.genesis().get(State.ONLY)).map(Genesis::getSettings);
  }

  /** The texts of the schemas that the log has bound, by id. */
  public Map<Integer, String> schemas() {
    return this.<Map<Integer, String>>read(
            state -> {
              Map<Integer, String> texts = new TreeMap<>();
              state.bindings().forEach((id, row) -> texts.put(Integer.valueOf(id), row.getText()));
              return texts;
            })
        .orElse(Map.of());
  }
}
