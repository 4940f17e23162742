package io.fencelog.coordinator.failover;

import io.fencelog.coordinator.log.Cluster;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.KafkaFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aborts the previous coordinator's open transaction. The state cannot be restored past that
 * transaction, and the broker would abort it only after {@link #TRANSACTION_TIMEOUT}. If this
 * fails, the only cost is that wait.
 */
public final class TransactionAborter {
  /**
   * Long enough to outlast a broker's failover. When its transaction times out, Kafka Streams
   * discards the local state and reloads it.
   */
  public static final Duration TRANSACTION_TIMEOUT = Duration.ofSeconds(20);

  private static final Logger LOG = LoggerFactory.getLogger(TransactionAborter.class);
  private static final Duration RETRY_BACKOFF = Duration.ofSeconds(1);

  private final Admin admin;
  private final String prefix;
  private final Set<String> ownIds = ConcurrentHashMap.newKeySet();
  private CompletableFuture<?> attempt = CompletableFuture.completedFuture(null);
  private long startedAt;
  private long attemptedAt;

  public TransactionAborter(Cluster cluster, Admin admin) {
    this.admin = admin;
    prefix = cluster.applicationId() + "-";
  }

  /** Names one of this instance's own producers, which is never fenced. */
  public void spare(String transactionalId) {
    ownIds.add(transactionalId);
  }

  /** Makes the first attempt, without blocking. Only for the thread that has just taken over. */
  public void start() {
    startedAt = System.nanoTime();
    attempt();
  }

  /**
   * Repeats a failed attempt, until the transaction has timed out anyway. A broker may have died
   * together with the previous coordinator, and its transactions are listed again only once another
   * broker has taken them over. Only for the same thread, while it is still the active one.
   */
  public void retryIfFailed() {
    if (attempt.isCompletedExceptionally()
        && attemptedAt - startedAt < TRANSACTION_TIMEOUT.toNanos()
        && System.nanoTime() - attemptedAt > RETRY_BACKOFF.toNanos()) {
      attempt();
    }
  }

  private void attempt() {
    attemptedAt = System.nanoTime();
    var ongoing = new ListTransactionsOptions().filterStates(List.of(TransactionState.ONGOING));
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
