package io.fencelog.client.internal.sql;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/** One transaction on a borrowed connection. Closing it restores the connection's settings. */
public final class Transaction implements AutoCloseable {
  private final Connection db;
  private final Script script;

  /** Whether the script's own BEGIN starts the transaction, and not the JDBC driver. */
  private final boolean byStatements;

  private final boolean wasAutoCommit;
  private boolean begun;
  private boolean committed;

  /** Prepares a transaction, without beginning it. */
  public Transaction(Connection db, Dialect dialect) throws SQLException {
    this.db = db;
    this.script = dialect.script();
    this.byStatements = dialect == Dialect.SQLITE;
    this.wasAutoCommit = db.getAutoCommit();
  }

  public void begin(Map<String, ?> values) throws SQLException {
    db.setAutoCommit(byStatements);
    script.run(db, "begin", values);
    begun = true;
  }

  public void commit() throws SQLException {
    if (byStatements) {
      execute("COMMIT");
    } else {
      db.commit();
    }
    committed = true;
  }

  @Override
  public void close() throws SQLException {
    if (!committed && !byStatements) {
      db.rollback();
    } else if (!committed && begun) {
      execute("ROLLBACK");
    }
    if (begun) {
      script.run(db, "end", Map.of());
    }
    db.setAutoCommit(wasAutoCommit);
  }

  private void execute(String sql) throws SQLException {
    try (var statement = db.createStatement()) {
      statement.execute(sql);
    }
  }
}
