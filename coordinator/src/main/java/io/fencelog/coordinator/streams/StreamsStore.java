package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.state.Replica;
import io.fencelog.coordinator.state.RowChange;
import java.util.Collection;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.internals.InternalProcessorContext;
import org.apache.kafka.streams.processor.internals.RecordBatchingStateRestoreCallback;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.internals.CacheFlushListener;
import org.apache.kafka.streams.state.internals.CachedStateStore;
import org.jspecify.annotations.Nullable;

/**
 * Adapts a {@link Replica} to a Kafka Streams state store, so that Streams restores it from the
 * changelog and includes its changes in each transaction. Streams has no public API for a store to
 * write its changelog or to be told of a coming commit, so this class uses the internal APIs that
 * the built-in stores use.
 */
@SuppressWarnings("NullAway.Init") // Kafka Streams calls init before anything else.
final class StreamsStore implements StateStore, CachedStateStore<Void, Void> {
  /** The changelog topic is named after it. */
  static final String NAME = "state";

  /**
   * The name of the rows' folder, which differs from the one that Fencelog 0.1.0 uses. After either
   * release has run, the other therefore finds no checkpoint, and reloads the changelog.
   */
  private static final String FOLDER = "rows";

  private static final long MAX_BUFFERED_BYTES = 16 << 20;

  private final StateFolder folder;
  private InternalProcessorContext<?, ?> context;
  private @Nullable Replica replica;
  private long timestamp;

  private StreamsStore(StateFolder folder) {
    this.folder = folder;
  }

  Replica replica() {
    return requireNonNull(replica);
  }

  /** Called after each step, with the timestamp for its changelog records. */
  void endStep(long timestamp) {
    this.timestamp = timestamp;
    if (replica().bufferedBytes() > MAX_BUFFERED_BYTES) {
      flushCache();
    }
  }

  @Override
  public void init(StateStoreContext context, StateStore root) {
    this.context = (InternalProcessorContext<?, ?>) context;
    replica = folder.open(context.stateDir().toPath().resolve(FOLDER));
    context.register(root, (RecordBatchingStateRestoreCallback) this::restore);
  }

  private void restore(Collection<ConsumerRecord<byte[], byte[]>> records) {
    replica()
        .restore(
            records.stream().map(record -> new RowChange(record.key(), record.value())).toList());
  }

  /** Kafka Streams calls this before it commits a transaction. */
  @Override
  public void flushCache() {
    replica()
        .flush(
            change ->
                context.logChange(
                    NAME,
                    Bytes.wrap(change.key()),
                    change.value(),
                    timestamp,
                    new RecordHeaders(),
                    Position.emptyPosition()));
  }

  @Override
  public void clearCache() {
    replica().discardBuffer();
  }

  @Override
  public boolean setFlushListener(CacheFlushListener<Void, Void> listener, boolean sendOldValues) {
    return false;
  }

  /** Saves the checkpoint. Kafka Streams passes no offset when it wants the checkpoint removed. */
  @Override
  public void commit(Map<TopicPartition, Long> changelogOffsets) {
    replica().checkpoint(changelogOffsets.values().stream().findAny().orElse(-1L));
  }

  @Override
  public @Nullable Long committedOffset(TopicPartition changelog) {
    return replica().checkpoint();
  }

  @Override
  @SuppressWarnings("deprecation") // Without it, Kafka Streams keeps a checkpoint file of its own.
  public boolean managesOffsets() {
    return true;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean persistent() {
    return true;
  }

  @Override
  public boolean isOpen() {
    return replica != null;
  }

  @Override
  public void close() {
    if (replica != null) {
      replica.close();
      replica = null;
    }
  }

  /** The store is always buffered and always logged, so there is nothing to choose. */
  record Builder(StateFolder folder) implements StoreBuilder<StreamsStore> {
    @Override
    public StreamsStore build() {
      return new StreamsStore(folder);
    }

    @Override
    public String name() {
      return NAME;
    }

    @Override
    public boolean loggingEnabled() {
      return true;
    }

    @Override
    public Map<String, String> logConfig() {
      return Map.of();
    }

    @Override
    public Builder withCachingEnabled() {
      return this;
    }

    @Override
    public Builder withCachingDisabled() {
      throw new UnsupportedOperationException();
    }

    @Override
    public Builder withLoggingEnabled(Map<String, String> config) {
      return this;
    }

    @Override
    public Builder withLoggingDisabled() {
      throw new UnsupportedOperationException();
    }
  }
}
