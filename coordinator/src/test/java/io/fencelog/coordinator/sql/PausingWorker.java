package io.fencelog.coordinator.sql;

import io.fencelog.client.LeaseLostException;
import io.fencelog.client.SqlFence;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * A process that reads the counter, and writes it back increased once its input ends. It has only a
 * token, so nothing but the database can refuse it.
 */
public final class PausingWorker {
  private PausingWorker() {}

  public static void main(String[] arguments) {
    boolean inside = Boolean.parseBoolean(arguments[3]);
    try {
      var fence =
          SqlFence.claim(
              Database.source(arguments[0]),
              arguments[1],
              Long.parseLong(arguments[2]),
              Duration.ofSeconds(inside ? 3 : 600));
      long count = fence.transaction(PausingWorker::read);
      if (!inside) {
        pause();
      }
      fence.transaction(
          db -> {
            write(db, count + 1);
            if (inside) {
              pause();
            }
            return null;
          });
      System.out.println("committed");
    } catch (LeaseLostException e) {
      System.out.println(e.reason());
    } catch (SQLException e) {
      System.out.println("disconnected: " + e);
    }
  }

  static long read(Connection db) throws SQLException {
    try (var query = db.prepareStatement("SELECT n FROM counter");
        var row = query.executeQuery()) {
      row.next();
      return row.getLong(1);
    }
  }

  static int write(Connection db, long count) throws SQLException {
    try (var update = db.prepareStatement("UPDATE counter SET n = ?")) {
      update.setLong(1, count);
      return update.executeUpdate();
    }
  }

  private static void pause() {
    System.out.println("pausing");
    try {
      System.in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
