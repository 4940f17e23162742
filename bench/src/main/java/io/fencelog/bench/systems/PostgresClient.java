package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.postgresql.Driver;

/**
 * PostgreSQL through JDBC: each call is one prepared, guarded statement, which commits by itself.
 *
 * <p>The batched form gathers the writes of unrelated callers into one JDBC batch and one commit,
 * as Fencelog's client does. No driver or pool does that, but an application could.
 */
final class PostgresClient implements Client {
  private static final int CONNECTIONS = 32;
  private static final int BATCHING_CONNECTIONS = 4;
  private static final int MAX_BATCH = 256;

  private static final String LIVE = " WHERE resource = ? AND token = ? AND expires > now()";
  private static final String WRITE = "UPDATE leases SET value = ?" + LIVE;
  private static final String RENEW = "UPDATE leases SET expires = " + after(LONG_TTL) + LIVE;
  private static final String RELEASE = "UPDATE leases SET expires = '-infinity'" + LIVE;
  private static final String ACQUIRE =
      "UPDATE leases SET token = token + 1, expires = "
          + after(TTL)
          + " WHERE resource = ? AND expires <= now() RETURNING token";
  private static final String HOLD =
      "INSERT INTO leases VALUES (?, 1, " + after(LONG_TTL) + ") RETURNING token";
  private static final String CREATE = "INSERT INTO leases VALUES (?) RETURNING token";
  private static final String READ = "SELECT value FROM leases WHERE resource = ?";

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Write(String resource, long token, byte[] value, CompletableFuture<Boolean> done) {
    PreparedStatement bind(PreparedStatement statement) throws SQLException {
      statement.setBytes(1, value);
      statement.setString(2, resource);
      statement.setLong(3, token);
      return statement;
    }
  }

  private final PostgresPool pool;
  private final boolean batched;
  private final BlockingQueue<Write> gathered = new LinkedBlockingQueue<>();

  private PostgresClient(Postgres postgres, boolean batched) {
    this.batched = batched;
    pool = new PostgresPool(postgres, batched ? BATCHING_CONNECTIONS : CONNECTIONS);
  }

  static Subject subject(Postgres postgres) {
    String versions =
        "PostgreSQL %s with pgJDBC %s on %s connections"
            .formatted(postgres.version(), Programs.version(Driver.class), CONNECTIONS);
    return new LeaseSubject(
        postgres.server(), versions, 'a', () -> new PostgresClient(postgres, false));
  }

  static Subject batchedSubject(Postgres postgres) {
    String versions = "batches on %s connections".formatted(BATCHING_CONNECTIONS);
    return new LeaseSubject(
        postgres.server(), versions, 'b', () -> new PostgresClient(postgres, true));
  }

  private static String after(Duration ttl) {
    return "now() + interval '" + ttl.toSeconds() + " s'";
  }

  private <T> CompletableFuture<T> query(String sql, String resource, Class<T> type) {
    return pool.submit(
        statements -> {
          PreparedStatement statement = statements.apply(sql);
          statement.setString(1, resource);
          try (ResultSet row = statement.executeQuery()) {
            require(row.next(), "no row was granted or found", resource);
            return type.cast(row.getObject(1));
          }
        });
  }

  private CompletableFuture<Long> update(String sql, String resource, long token) {
    return pool.submit(
        statements -> {
          PreparedStatement statement = statements.apply(sql);
          statement.setString(1, resource);
          statement.setLong(2, token);
          require(statement.executeUpdate() == 1, "a live lease's token was refused", resource);
          return token;
        });
  }

  @Override
  public CompletableFuture<Long> hold(String resource) {
    return query(HOLD, resource, Long.class);
  }

  @Override
  public CompletableFuture<?> create(String resource) {
    return query(CREATE, resource, Long.class);
  }

  @Override
  public CompletableFuture<Boolean> write(String resource, long token, byte[] value) {
    var write = new Write(resource, token, value, new CompletableFuture<>());
    if (!batched) {
      return pool.submit(statements -> write.bind(statements.apply(WRITE)).executeUpdate() == 1);
    }
    gathered.add(write);
    var unused = pool.submit(statements -> writeGathered(statements.apply(WRITE)));
    return write.done();
  }

  /** Each write asks for a batch, so most find that an earlier one has taken them along. */
  private int writeGathered(PreparedStatement statement) {
    List<Write> batch = new ArrayList<>();
    gathered.drainTo(batch, MAX_BATCH);
    try {
      for (Write write : batch) {
        write.bind(statement).addBatch();
      }
      int[] rows = statement.executeBatch();
      for (int i = 0; i < rows.length; i++) {
        batch.get(i).done().complete(rows[i] == 1);
      }
    } catch (SQLException e) {
      batch.forEach(write -> write.done().completeExceptionally(e));
    }
    return batch.size();
  }

  @Override
  public CompletableFuture<byte[]> read(String resource) {
    return query(READ, resource, byte[].class);
  }

  @Override
  public CompletableFuture<?> renew(String resource, long token) {
    return update(RENEW, resource, token);
  }

  @Override
  public CompletableFuture<Long> cycle(String resource) {
    return query(ACQUIRE, resource, Long.class)
        .thenCompose(token -> update(RELEASE, resource, token));
  }

  @Override
  public Backlog backlog(String queue) {
    return new PostgresBacklog(pool);
  }

  @Override
  public void close() {
    pool.close();
  }
}
