package io.fencelog.examples;

import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Position;
import io.fencelog.client.SqlFence;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;

/**
 * Copies each accepted write into {@code writes(resource, entry_key, version, value)}, exactly
 * once. The rows and the place to go on from, in the one row of {@code copied(through)}, commit
 * together.
 */
public final class CopyWrites {
  private CopyWrites() {}

  /** Runs until it is interrupted, loses its lease or fails. Whatever happened, run it again. */
  public static void run(Fencelog fencelog, DataSource database)
      throws SQLException, InterruptedException {
    try (var lease = fencelog.lease("copy-writes").waitUpTo(Duration.ofDays(1)).acquire()) {
      SqlFence fence = SqlFence.claim(database, lease);
      try (var writes = fencelog.writes(fence.transaction(CopyWrites::copiedThrough))) {
        while (true) {
          List<Write> batch = writes.poll(Duration.ofSeconds(1));
          if (!batch.isEmpty()) {
            fence.transaction(db -> save(db, batch, writes.position()));
          }
        }
      }
    }
  }

  private static Position copiedThrough(Connection db) throws SQLException {
    try (var query = db.prepareStatement("SELECT through FROM copied");
        var row = query.executeQuery()) {
      return row.next() ? Position.parse(row.getString(1)) : Position.START;
    }
  }

  private static int save(Connection db, List<Write> batch, Position through) throws SQLException {
    try (var insert = db.prepareStatement("INSERT INTO writes VALUES (?, ?, ?, ?)");
        var forget = db.prepareStatement("DELETE FROM copied");
        var remember = db.prepareStatement("INSERT INTO copied VALUES (?)")) {
      for (Write write : batch) {
        insert.setString(1, write.getResource());
        insert.setString(2, write.getKey());
        insert.setLong(3, write.getVersion());
        insert.setBytes(4, write.getValue() == null ? null : write.getValue().array());
        insert.addBatch();
      }
      insert.executeBatch();
      forget.executeUpdate();
      remember.setString(1, through.toString());
      return remember.executeUpdate();
    }
  }
}
