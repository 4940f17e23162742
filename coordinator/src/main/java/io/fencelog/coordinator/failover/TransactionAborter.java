package io.fencelog.coordinator.failover;

import io.fencelog.coordinator.log.Cluster;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.KafkaFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aborts the previous coordinator's open transaction, since the state cannot be restored past it.
 * If this fails, the only cost is the wait for the broker to abort it. All methods but {@link
 * #spare} are for the processing thread, and none blocks.
 */
public final class TransactionAborter {
  /**
   * Long enough to outlast a broker's failover. When its transaction times out, Kafka Streams
   * discards the local state and reloads it.
   */
  public static final Duration TRANSACTION_TIMEOUT = Duration.ofSeconds(20);

  /** A stock broker looks for transactions that have timed out every 10 s. */
  private static final Duration ABORTED_BY_BROKER = TRANSACTION_TIMEOUT.plusSeconds(10);

  private static final Logger LOG = LoggerFactory.getLogger(TransactionAborter.class);
  private static final Duration RETRY_INTERVAL = Duration.ofSeconds(2);

  private final Admin admin;
  private final String prefix;
  private final LongSupplier nanoTime;
  private final Set<String> ownIds = ConcurrentHashMap.newKeySet();
  private @Nullable CompletableFuture<?> attempt;
  private long startedAt;
  private long attemptedAt;

  public TransactionAborter(Cluster cluster, Admin admin, LongSupplier nanoTime) {
    this.admin = admin;
    this.nanoTime = nanoTime;
    prefix = cluster.applicationId() + "-";
  }

  /** Names one of this instance's own producers, which is never fenced. */
  public void spare(String transactionalId) {
    ownIds.add(transactionalId);
  }

  /** Makes the first attempt, when this instance has just taken over. */
  public void start() {
    startedAt = nanoTime.getAsLong();
    attempt();
  }

  /**
   * Repeats a failed attempt. A broker may have died together with the previous coordinator, and
   * its transactions are listed again only once another broker has taken them over.
   *
   * <p>The retries have a deadline because this instance may be replaced without knowing it yet. It
   * would then abort its successor's transaction, which costs a reload of the state.
   */
  public void retryIfFailed() {
    long now = nanoTime.getAsLong();
    if (attempt != null
        && attempt.isCompletedExceptionally()
        && now - startedAt < ABORTED_BY_BROKER.toNanos()
        && now - attemptedAt >= RETRY_INTERVAL.toNanos()) {
      attempt();
    }
  }

  /** Ends the retries, when the state has been restored or the active role is lost. */
  public void stop() {
    attempt = null;
  }

  private void attempt() {
    attemptedAt = nanoTime.getAsLong();
    var ongoing =
        new ListTransactionsOptions()
            .filterStates(List.of(TransactionState.ONGOING))
            .timeoutMs((int) RETRY_INTERVAL.toMillis());
    // Each broker's answer is handled as it arrives, so that a dead broker does not delay the rest.
    attempt =
        admin
            .listTransactions(ongoing)
            .byBrokerId()
            .toCompletionStage()
            .thenCompose(
                brokers ->
                    CompletableFuture.allOf(
                        brokers.values().stream()
                            .map(this::abortOthers)
                            .toArray(CompletableFuture<?>[]::new)))
            .whenComplete(
                (done, failure) -> {
                  if (failure != null) {
                    LOG.info("An open transaction may have to time out: {}", failure.toString());
                  }
                })
            .toCompletableFuture();
  }

  private CompletableFuture<Void> abortOthers(KafkaFuture<Collection<TransactionListing>> ongoing) {
    return ongoing
        .toCompletionStage()
        .thenApply(
            open ->
                open.stream()
                    .map(TransactionListing::transactionalId)
                    .filter(id -> id.startsWith(prefix) && !ownIds.contains(id))
                    .toList())
        .thenCompose(ids -> admin.fenceProducers(ids).all().toCompletionStage())
        .toCompletableFuture();
  }
}
