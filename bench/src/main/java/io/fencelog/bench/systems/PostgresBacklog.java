package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Waits;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A table of tasks, as job queues on PostgreSQL have it. Taking a task raises its token and hides
 * it for a TTL, so the task of a worker that has died comes back by itself.
 */
final class PostgresBacklog extends Backlog {
  private static final List<String> SCHEMA =
      List.of(
          """
          CREATE TABLE tasks (
            id bigint PRIMARY KEY,
            value bytea NOT NULL,
            token bigint NOT NULL DEFAULT 0,
            visible_at timestamptz NOT NULL DEFAULT now(),
            finished boolean NOT NULL DEFAULT false,
            result bytea
          )""",
          "CREATE INDEX ON tasks (visible_at, id) WHERE NOT finished");
  private static final String SUBMIT = "INSERT INTO tasks (id, value) VALUES (?, ?)";
  private static final String TAKE =
      """
      UPDATE tasks SET token = token + 1, visible_at = now() + interval '%s s'
      WHERE id = (SELECT id FROM tasks WHERE NOT finished AND visible_at <= now()
                  ORDER BY visible_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
      RETURNING id, token, value"""
          .formatted(Client.TTL.toSeconds());
  private static final String FINISH =
      "UPDATE tasks SET finished = true, result = ?"
          + " WHERE id = ? AND token = ? AND NOT finished AND visible_at > now()";

  private record Taken(long id, long token) {}

  private final PostgresPool pool;

  PostgresBacklog(PostgresPool pool) {
    this.pool = pool;
    SCHEMA.forEach(this::execute);
  }

  /** The vacuum spares each measurement the dead rows of the one before. */
  @Override
  void submit(long first, int count) {
    Waits.result(
        pool.submit(
            statements -> {
              PreparedStatement insert = statements.apply(SUBMIT);
              for (int i = 1; i <= count; i++) {
                insert.setLong(1, first + i);
                insert.setBytes(2, Values.next());
                insert.addBatch();
              }
              return insert.executeBatch();
            }));
    execute("VACUUM ANALYZE tasks");
  }

  @Override
  CompletableFuture<?> workOne() {
    return pool.submit(statements -> take(statements.apply(TAKE)))
        .thenCompose(task -> pool.submit(statements -> finish(statements.apply(FINISH), task)));
  }

  private static Taken take(PreparedStatement statement) throws SQLException {
    try (ResultSet row = statement.executeQuery()) {
      require(row.next(), "no task was ready", "tasks");
      require(
          row.getBytes(3).length == Values.BYTES, "a task came without its value", row.getLong(1));
      return new Taken(row.getLong(1), row.getLong(2));
    }
  }

  private static Taken finish(PreparedStatement statement, Taken task) throws SQLException {
    statement.setBytes(1, Values.next());
    statement.setLong(2, task.id());
    statement.setLong(3, task.token());
    require(statement.executeUpdate() == 1, "a live task's token was refused", task);
    return task;
  }

  @Override
  long countFinished() {
    return Waits.result(
        pool.submit(
            statements -> {
              try (ResultSet row =
                  statements.apply("SELECT count(result) FROM tasks").executeQuery()) {
                row.next();
                return row.getLong(1);
              }
            }));
  }

  private void execute(String sql) {
    Waits.result(pool.submit(statements -> statements.apply(sql).execute()));
  }
}
