package io.fencelog.coordinator.failover;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.FenceProducersResult;
import org.apache.kafka.clients.admin.ForwardingAdmin;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.ListTransactionsResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class TransactionAborterIT {
  private final Cluster cluster = TestKafka.unusedNamespace();
  private final String topic = cluster.namespace().writes();

  private long now;

  /** An admin client whose first listings fail at once, as they do while a broker is down. */
  private final class Failing extends ForwardingAdmin {
    private final int failures;
    private final List<String> fenced = new CopyOnWriteArrayList<>();
    private int listings;

    Failing(int failures) {
      super(cluster.properties());
      this.failures = failures;
    }

    @Override
    public ListTransactionsResult listTransactions(ListTransactionsOptions options) {
      if (listings++ >= failures) {
        return super.listTransactions(options);
      }
      Admin closed = cluster.admin();
      closed.close();
      return closed.listTransactions(options);
    }

    @Override
    public FenceProducersResult fenceProducers(
        Collection<String> ids, FenceProducersOptions options) {
      fenced.addAll(ids);
      return super.fenceProducers(ids, options);
    }
  }

  @Test
  void aFailedAttemptIsRepeatedAndAbortsOnlyThePredecessorsTransaction() throws Exception {
    String dead = cluster.applicationId() + "-dead";
    String own = cluster.applicationId() + "-own";
    String unrelated = cluster.namespace() + ".orders";
    try (var admin = new Failing(1)) {
      cluster.await(admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all());
      try (var unused = inTransaction(dead);
          var ours = inTransaction(own);
          var theirs = inTransaction(unrelated)) {
        var aborter = new TransactionAborter(cluster, admin, System::nanoTime);
        aborter.spare(own);

        aborter.start();
        await()
            .pollInSameThread()
            .atMost(1, MINUTES)
            .until(
                () -> {
                  aborter.retryIfFailed();
                  return state(admin, dead) != TransactionState.ONGOING;
                });

        assertThat(admin.listings).isGreaterThan(1);
        assertThat(admin.fenced).containsOnly(dead);
        ours.commitTransaction();
        theirs.commitTransaction();
      }
    }
  }

  @Test
  void retriesArePacedAndEndOnceTheStateIsRestored() {
    try (var admin = new Failing(Integer.MAX_VALUE)) {
      var aborter = new TransactionAborter(cluster, admin, () -> now);
      aborter.start();
      for (int second = 1; second <= 6; second++) {
        now = SECONDS.toNanos(second);
        aborter.retryIfFailed();
      }
      assertThat(admin.listings).isEqualTo(4);

      aborter.stop();
      now = SECONDS.toNanos(10);
      aborter.retryIfFailed();
      assertThat(admin.listings).isEqualTo(4);
    }
  }

  @Test
  void anInstanceThatResumesFromALongPauseLeavesItsSuccessorAlone() {
    try (var admin = new Failing(Integer.MAX_VALUE)) {
      var aborter = new TransactionAborter(cluster, admin, () -> now);
      aborter.start();

      now = MINUTES.toNanos(1);
      aborter.retryIfFailed();

      assertThat(admin.listings).isOne();
    }
  }

  private TransactionState state(Admin admin, String id) {
    return cluster.await(admin.describeTransactions(List.of(id)).description(id)).state();
  }

  /** The transaction would outlast the test. */
  private Producer<byte[], byte[]> inTransaction(String id) throws Exception {
    var producer =
        cluster.producer(Map.of("transactional.id", id, "transaction.timeout.ms", 600_000));
    producer.initTransactions();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(topic, new byte[1])).get();
    return producer;
  }
}
