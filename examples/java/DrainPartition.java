package io.fencelog.examples;

import io.fencelog.client.Fencelog;
import io.fencelog.client.SqlFence;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Copies one partition of any topic into {@code drained(record_offset, value)}. Start as many as
 * you like: one works at a time, and one that wakes from a pause can add nothing.
 */
public final class DrainPartition {
  private DrainPartition() {}

  /** Returns when the table has caught up with the partition. */
  public static void run(
      Fencelog fencelog,
      Consumer<?, String> consumer,
      TopicPartition partition,
      DataSource database)
      throws SQLException, InterruptedException {
    try (var lease = fencelog.lease("drain/" + partition).waitUpTo(Duration.ofHours(1)).acquire()) {
      SqlFence fence = SqlFence.claim(database, lease);

      // Only after the claim is it certain where the last holder stopped.
      consumer.assign(List.of(partition));
      consumer.seek(partition, fence.transaction(DrainPartition::nextOffset));

      long end = consumer.endOffsets(List.of(partition)).get(partition);
      while (consumer.position(partition) < end) {
        var records = consumer.poll(Duration.ofSeconds(1));
        fence.transaction(
            db -> {
              try (var insert = db.prepareStatement("INSERT INTO drained VALUES (?, ?)")) {
                for (var record : records) {
                  insert.setLong(1, record.offset());
                  insert.setString(2, record.value());
                  insert.addBatch();
                }
                return insert.executeBatch();
              }
            });
      }
    }
  }

  private static long nextOffset(Connection db) throws SQLException {
    try (var query =
            db.prepareStatement("SELECT COALESCE(MAX(record_offset) + 1, 0) FROM drained");
        var row = query.executeQuery()) {
      row.next();
      return row.getLong(1);
    }
  }
}
