package io.fencelog.client.internal.sql;

import java.sql.Connection;
import java.sql.SQLException;

/** A kind of database: its script, and what its errors mean. */
public enum Dialect {
  POSTGRESQL("postgresql"),
  MYSQL("mysql"),
  SQLITE("sqlite");

  private static final String LOCK_NOT_AVAILABLE = "55P03";
  private static final String TRANSACTION_ROLLBACK_CLASS = "40";
  private static final int MYSQL_RECORD_CHANGED = 1020;
  private static final int MYSQL_LOCK_WAIT_TIMEOUT = 1205;
  private static final int SQLITE_BUSY = 5;

  @SuppressWarnings("ImmutableEnumChecker") // A script does not change once it is parsed.
  private final Script script;

  Dialect(String name) {
    script = Script.of(name);
  }

  public static Dialect of(Connection db) throws SQLException {
    String product = db.getMetaData().getDatabaseProductName();
    return switch (product) {
      case "PostgreSQL" -> POSTGRESQL;
      case "MySQL", "MariaDB" -> MYSQL;
      case "SQLite" -> SQLITE;
      default ->
          throw new IllegalArgumentException(
              "the fence knows PostgreSQL, MySQL, MariaDB and SQLite, not " + product);
    };
  }

  public Script script() {
    return script;
  }

  /** Whether the error is a deadlock, or a change to a row since the transaction's snapshot. */
  public boolean isConflict(SQLException e) {
    return String.valueOf(e.getSQLState()).startsWith(TRANSACTION_ROLLBACK_CLASS)
        || (this == MYSQL && e.getErrorCode() == MYSQL_RECORD_CHANGED);
  }

  /** Whether the error is the end of a wait for another transaction's lock. */
  public boolean isLockTimeout(SQLException e) {
    return LOCK_NOT_AVAILABLE.equals(e.getSQLState())
        || (this == MYSQL && e.getErrorCode() == MYSQL_LOCK_WAIT_TIMEOUT)
        || (this == SQLITE && e.getErrorCode() == SQLITE_BUSY);
  }
}
