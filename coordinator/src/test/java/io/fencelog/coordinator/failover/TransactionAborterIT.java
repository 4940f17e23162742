package io.fencelog.coordinator.failover;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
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

  /** An admin client whose first listing fails, as it does while a broker is down. */
  private final class FailsOnce extends ForwardingAdmin {
    private int listings;

    FailsOnce() {
      super(cluster.properties());
    }

    @Override
    public ListTransactionsResult listTransactions(ListTransactionsOptions options) {
      if (listings++ > 0) {
        return super.listTransactions(options);
      }
      Admin closed = cluster.admin();
      closed.close();
      return closed.listTransactions(options);
    }
  }

  @Test
  void aFailedAttemptIsRepeatedAndAbortsOnlyThePredecessorsTransaction() throws Exception {
    String dead = cluster.applicationId() + "-dead";
    String own = cluster.applicationId() + "-own";
    String unrelated = cluster.namespace() + ".orders";
    try (var admin = new FailsOnce()) {
      cluster.await(admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all());
      try (var unused = inTransaction(dead);
          var ours = inTransaction(own);
          var theirs = inTransaction(unrelated)) {
        var aborter = new TransactionAborter(cluster, admin);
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
        ours.commitTransaction();
        theirs.commitTransaction();
      }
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
