package io.fencelog.bench.systems;

import io.fencelog.bench.load.Failure;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * JDBC blocks, so each connection has a thread, and calls beyond their number queue. A thread whose
 * answer leads to another call runs that itself if none is queued, as a blocking caller would.
 */
final class PostgresPool implements AutoCloseable {
  /** What is done with a connection, given its prepared statements by their SQL. */
  interface Job<T> {
    T run(Function<String, PreparedStatement> statements) throws SQLException;
  }

  private record Call<T>(Job<T> job, CompletableFuture<T> result) {
    void run(Function<String, PreparedStatement> statements) {
      try {
        result.complete(job.run(statements));
      } catch (SQLException | RuntimeException e) {
        result.completeExceptionally(e);
      }
    }
  }

  private final BlockingQueue<Call<?>> queue = new LinkedBlockingQueue<>();
  private final List<Worker> workers = new ArrayList<>();

  PostgresPool(Postgres postgres, int connections) {
    try {
      while (workers.size() < connections) {
        workers.add(new Worker(postgres.connect()));
      }
    } catch (SQLException e) {
      throw new Failure("cannot connect to PostgreSQL: " + e.getMessage(), e);
    }
    workers.forEach(Thread::start);
  }

  <T> CompletableFuture<T> submit(Job<T> job) {
    var call = new Call<>(job, new CompletableFuture<>());
    if (Thread.currentThread() instanceof Worker worker && worker.next == null && queue.isEmpty()) {
      worker.next = call;
    } else {
      queue.add(call);
    }
    return call.result();
  }

  @Override
  public void close() {
    workers.forEach(Thread::interrupt);
  }

  private final class Worker extends Thread {
    private final Connection connection;
    private final Map<String, PreparedStatement> prepared = new HashMap<>();
    private @Nullable Call<?> next;

    Worker(Connection connection) {
      this.connection = connection;
    }

    @Override
    public void run() {
      try (connection) {
        while (true) {
          Call<?> call = next == null ? queue.take() : next;
          next = null;
          call.run(sql -> prepared.computeIfAbsent(sql, this::prepare));
        }
      } catch (InterruptedException | SQLException closed) {
        // The run is over.
      }
    }

    private PreparedStatement prepare(String sql) {
      try {
        return connection.prepareStatement(sql);
      } catch (SQLException e) {
        throw new Failure("cannot prepare " + sql, e);
      }
    }
  }
}
