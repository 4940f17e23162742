package io.fencelog.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.sql.Dialect;
import io.fencelog.client.internal.sql.Script;
import io.fencelog.client.internal.sql.Transaction;
import io.fencelog.schemas.Protocol;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Fences your own PostgreSQL, MySQL, MariaDB or SQLite database with a lease's token. Thread-safe.
 *
 * <pre>{@code
 * SqlFence fence = SqlFence.claim(dataSource, lease);
 * long total = fence.transaction(db -> addUp(db));
 * fence.once("invoice-17", db -> charge(db, total));
 * }</pre>
 *
 * <p>The only way to a fence is a claim, and that is on purpose: until the claim has committed, the
 * last holder can still write, so anything read before it may be out of date.
 */
public final class SqlFence {
  private static final Duration DEFAULT_STALL = Duration.ofSeconds(10);
  private static final int TRIES = 6;

  /**
   * A transaction's work. It must not commit or roll back: it throws to roll back.
   *
   * @param <T> its result
   */
  public interface Work<T extends @Nullable Object> {
    T run(Connection db) throws SQLException;
  }

  /** Work without a result. */
  public interface Operation {
    void run(Connection db) throws SQLException;
  }

  private final DataSource database;
  private final Dialect dialect;
  private final Script script;
  private final String resource;
  private final long token;
  private final @Nullable Lease lease;
  private final Map<String, Object> values;

  /**
   * Shuts every earlier holder out of the database. It makes the fence's tables if they are
   * missing.
   *
   * <p>A fence guards one name. The holder of a set or a subtree claims {@code lease.on(name)} for
   * each name that it writes, since a claim of the root shuts nobody out of the names inside it.
   *
   * @throws IllegalArgumentException if the lease is shared
   * @throws LeaseLostException if the lease is lost, or a successor has claimed the resource
   */
  public static SqlFence claim(DataSource database, Lease lease) throws SQLException {
    return claim(database, lease, DEFAULT_STALL);
  }

  /**
   * As {@link #claim(DataSource, Lease)}, with a stall timeout other than the default of 10 s.
   *
   * @param stallTimeout how long a transaction may sit idle, or block a successor's claim, before
   *     the database ends it. SQLite cannot end such a transaction
   */
  public static SqlFence claim(DataSource database, Lease lease, Duration stallTimeout)
      throws SQLException {
    if (lease.isShared()) {
      // Its claim would shut out the other readers, and let a reader write.
      throw new IllegalArgumentException(
          "a shared lease cannot claim a fence, since it may not write; take an exclusive lease");
    }
    return new SqlFence(database, lease.resource(), lease.token(), lease, stallTimeout).claim();
  }

  /**
   * Claims with the token of a lease that is kept elsewhere, as by {@code fencelog run}. Nothing
   * checks that the lease is exclusive and covers the resource, so the caller must see to both.
   */
  public static SqlFence claim(
      DataSource database, String resource, long token, Duration stallTimeout) throws SQLException {
    return new SqlFence(database, resource, token, null, stallTimeout).claim();
  }

  private SqlFence(
      DataSource database, String resource, long token, @Nullable Lease lease, Duration stall)
      throws SQLException {
    if (token < 1 || token > Protocol.MAX_TOKEN) {
      throw new IllegalArgumentException("a token is from 1 to 2^53 - 2, not " + token);
    }
    if (stall.compareTo(Duration.ofMillis(1)) < 0 || stall.compareTo(Duration.ofDays(7)) > 0) {
      throw new IllegalArgumentException("the stall timeout must be from 1 ms to 7 days");
    }
    this.database = database;
    this.resource = name("resource", resource);
    this.token = token;
    this.lease = lease;
    this.values =
        Map.of(
            "resource",
            resource,
            "token",
            token,
            "stall_ms",
            stall.toMillis(),
            "stall_seconds",
            stall.plusMillis(999).toSeconds());
    try (Connection db = database.getConnection()) {
      dialect = Dialect.of(db);
    }
    script = dialect.script();
  }

  /**
   * Runs work in a transaction that commits only while this token is the claimed one.
   *
   * @throws LeaseLostException if it is not, or the lease is lost; nothing has changed then
   */
  public <T extends @Nullable Object> T transaction(Work<T> work) throws SQLException {
    var started = new AtomicBoolean();
    return retrying(
        db -> {
          guard(db);
          started.set(true);
          T result = work.run(db);
          guard(db); // Again, in case the work ended the transaction and so released the lock.
          return result;
        },
        // Under snapshot isolation, a guard that waited for a successor's claim fails without
        // showing the new token. The next transaction sees it.
        e -> !started.get() && dialect.isConflict(e));
  }

  /**
   * As {@link #transaction}, unless an operation with this id has committed before, under any
   * holder of the resource. So it is safe to retry after a commit whose outcome is unknown.
   *
   * @return whether it ran
   */
  public boolean once(String operationId, Operation operation) throws SQLException {
    var withId = new HashMap<>(values);
    withId.put("operation", name("operation id", operationId));
    return transaction(
        db -> {
          if (script.run(db, "seen", withId) != null) {
            return false;
          }
          script.run(db, "record", withId);
          operation.run(db);
          return true;
        });
  }

  private SqlFence claim() throws SQLException {
    makeTables();
    return retrying(
        db -> {
          script.run(db, "impatient", values);
          script.run(db, "claim", values);
          guard(db);
          return this;
        },
        e -> {
          if (dialect == Dialect.POSTGRESQL && dialect.isLockTimeout(e)) {
            evict(e);
          }
          return dialect.isLockTimeout(e) || dialect.isConflict(e);
        });
  }

  /** Ends the sessions that block a claim. */
  private void evict(SQLException blocked) {
    try {
      inTransaction(
          db -> {
            script.run(db, "impatient", values); // A migration may have locked the whole table.
            return Optional.ofNullable(script.run(db, "evict", values));
          });
    } catch (SQLException failed) {
      blocked.addSuppressed(failed); // Only the idle timeout can then end the blocker.
    }
  }

  /**
   * Creates the fence's tables if they are missing. It checks first, so that a database role that
   * may not create tables can use ones that were created for it.
   */
  private void makeTables() throws SQLException {
    if (!hasTables()) {
      try {
        inTransaction(db -> Optional.ofNullable(script.run(db, "tables", values)));
      } catch (SQLException e) {
        if (!hasTables()) { // A concurrent first claim may have created them.
          throw e;
        }
      }
    }
  }

  private boolean hasTables() {
    try (Connection db = database.getConnection();
        var probe = db.createStatement()) {
      probe.execute("SELECT 1 FROM fencelog_fences, fencelog_operations WHERE 1 = 0");
      return true;
    } catch (SQLException missing) {
      return false;
    }
  }

  private void guard(Connection db) throws SQLException {
    long stored = script.run(db, "guard", values) instanceof Number n ? n.longValue() : 0;
    if (stored < token) {
      throw new FencelogException(
          "the database has forgotten the claim on "
              + Refusals.quote(resource)
              + ": it was restored or failed over, or the fence's row was changed; claim again, then read again");
    }
    if (stored > token) {
      var loss =
          Refusals.lost(
              resource,
              token,
              Reason.STALE_TOKEN,
              "was refused by the database, which has seen token " + stored);
      if (lease != null) {
        lease.giveUp(loss);
      }
      throw loss;
    }
  }

  /** Runs work in a transaction, and in another after an error that allows it, a few times. */
  private <T extends @Nullable Object> T retrying(Work<T> work, Predicate<SQLException> mayRetry)
      throws SQLException {
    for (int tries = 1; ; tries++) {
      try {
        return inTransaction(work);
      } catch (SQLException e) {
        if (tries == TRIES || !mayRetry.test(e)) {
          throw e;
        }
      }
    }
  }

  private <T extends @Nullable Object> T inTransaction(Work<T> work) throws SQLException {
    ensureHeld();
    boolean committing = false;
    try (Connection db = database.getConnection();
        var transaction = new Transaction(db, dialect)) {
      transaction.begin(values);
      T result = work.run(db);
      committing = true;
      transaction.commit();
      return result;
    } catch (SQLException e) {
      // The database ends the connection of a holder that was frozen. If the lease is lost, report
      // that rather than the SQL error. A failed commit is reported as it is, because it may have
      // gone through.
      if (!committing) {
        ensureHeld();
      }
      throw e;
    }
  }

  private void ensureHeld() {
    if (lease != null) {
      lease.ensureHeld();
    }
  }

  /** Checks a name's length. MySQL might truncate a longer name, so that two names collide. */
  private static String name(String what, String name) {
    if (name.isEmpty() || name.getBytes(UTF_8).length > Protocol.MAX_NAME_BYTES) {
      throw new IllegalArgumentException("the " + what + " must be 1 to 512 bytes of UTF-8");
    }
    return name;
  }
}
