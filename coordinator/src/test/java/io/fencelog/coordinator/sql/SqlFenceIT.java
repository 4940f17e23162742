package io.fencelog.coordinator.sql;

import static io.fencelog.coordinator.sql.PausingWorker.read;
import static io.fencelog.coordinator.sql.PausingWorker.write;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.SqlFence;
import io.fencelog.client.Transfer;
import io.fencelog.client.internal.sql.Script;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Python;
import io.fencelog.coordinator.testing.TestService;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SqlFenceIT {
  private static final int UPDATES = 16;
  private static final Duration PATIENT = Duration.ofMinutes(1);

  @AutoClose static final TestService SERVICE = TestService.start();
  @AutoClose private final Fencelog fencelog = SERVICE.connect();

  private final String resource = "counter/'; -- " + UUID.randomUUID();

  private static void reset(Database database) throws SQLException {
    database.sql(
        "DROP TABLE IF EXISTS counter",
        "CREATE TABLE counter (n BIGINT)",
        "INSERT INTO counter VALUES (0)");
  }

  private long takeOver() {
    return fencelog.transfer(resource, Transfer.to("next"));
  }

  private SqlFence succeed(Database database) throws SQLException {
    return SqlFence.claim(database.source(), resource, takeOver(), PATIENT);
  }

  @ParameterizedTest
  @EnumSource
  void aStoppedWorkerIsReplacedAndItsWriteChangesNothing(Database database) throws Exception {
    reset(database);
    try (Cli worker = stoppedWorker(database, false)) {
      succeed(database).transaction(db -> write(db, 100));

      assertThat(resume(worker)).contains("STALE_TOKEN");
    }
    assertThat(database.sql("SELECT n FROM counter")).containsExactly("100");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL"})
  void aWorkerStoppedInsideATransactionDoesNotBlockItsSuccessor(Database database)
      throws Exception {
    reset(database);
    try (Cli worker = stoppedWorker(database, true)) {
      succeed(database).transaction(db -> write(db, read(db) + 100));

      assertThat(resume(worker)).contains("disconnected");
    }
    assertThat(database.sql("SELECT n FROM counter")).containsExactly("100");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL"})
  void underSnapshotIsolationACallThatWaitedForAClaimGoesByItsToken(Database database)
      throws Exception {
    reset(database);
    // MariaDB has this setting on by default from 11.6.2.
    var source =
        Database.source(
            database.url()
                + (database == Database.MYSQL
                    ? "&sessionVariables=innodb_snapshot_isolation=ON&transactionIsolation=SERIALIZABLE"
                    : "&options=-c%20default_transaction_isolation=serializable"));
    SqlFence first = SqlFence.claim(source, resource, 1, PATIENT);

    assertThatThrownBy(
            () -> behindAClaim(database, 2, () -> first.transaction(db -> write(db, -1))))
        .hasCauseInstanceOf(LeaseLostException.class);
    behindAClaim(database, 3, () -> SqlFence.claim(source, resource, 4, PATIENT))
        .transaction(db -> write(db, read(db) + 100));

    assertThat(database.sql("SELECT n FROM counter")).containsExactly("100");
  }

  /** Makes a call wait for another holder's claim, which then commits. */
  private <T> T behindAClaim(Database database, long token, Callable<T> call) throws Exception {
    String waits =
        database == Database.MYSQL
            ? "SELECT 1 FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'"
            : "SELECT 1 FROM pg_locks WHERE NOT granted";
    var result = new FutureTask<>(call);
    try (var db = database.source().getConnection()) {
      db.setAutoCommit(false);
      Script.of(database.name().toLowerCase(Locale.ROOT))
          .run(db, "claim", Map.of("resource", resource, "token", token));
      new Thread(result).start();
      // InnoDB refreshes that table only if nobody has read it for 100 ms.
      await()
          .atMost(PATIENT)
          .pollInterval(Duration.ofMillis(150))
          .until(() -> !database.sql(waits).isEmpty());
      db.commit();
    }
    return result.get(1, MINUTES);
  }

  @Test
  void aBlockedClaimStillGivesUpWhenAMigrationLocksTheWholeTable() throws Exception {
    Database database = Database.POSTGRESQL;
    var source = database.source();
    SqlFence.claim(source, resource, 1, PATIENT);
    var claim = new FutureTask<>(() -> SqlFence.claim(source, resource, 2, Duration.ofMillis(100)));
    try (var db = source.getConnection();
        var migration = db.createStatement()) {
      db.setAutoCommit(false);
      migration.execute("LOCK TABLE fencelog_fences IN SHARE MODE");
      new Thread(claim).start();
      String waits = "SELECT 1 FROM pg_locks WHERE NOT granted";
      await()
          .atMost(PATIENT)
          .pollInterval(Duration.ofMillis(10))
          .until(() -> claim.isDone() || !database.sql(waits).isEmpty());
      migration.execute("LOCK TABLE fencelog_fences IN ACCESS EXCLUSIVE MODE");

      assertThatThrownBy(() -> claim.get(1, MINUTES)).hasCauseInstanceOf(SQLException.class);
    }
  }

  @Test
  void aLeaseThatOnlyTheDatabaseRefusesIsStillReleased() throws Exception {
    var source = Database.SQLITE.source();
    try (Lease lease = fencelog.lease(resource).ttl(Duration.ofHours(1)).acquire()) {
      // As when the database outlives the namespace whose tokens it has seen.
      SqlFence.claim(source, resource, lease.token() + 1000, PATIENT);

      assertThatThrownBy(() -> SqlFence.claim(source, lease))
          .isInstanceOf(LeaseLostException.class);
      assertThat(lease.state()).isEqualTo(LeaseState.LOST);
    }
    await().atMost(PATIENT).until(() -> fencelog.inspect(resource).holder().isEmpty());
  }

  @Test
  void aSubtreesHolderClaimsEachNameAndASharedLeaseNone() throws Exception {
    var source = Database.SQLITE.source();
    String name = resource + "/7";
    SqlFence earlier;
    try (Lease lease = fencelog.lease(name).acquire()) {
      earlier = SqlFence.claim(source, name, lease.token(), PATIENT);
    }
    try (Lease reader = fencelog.lease(name).shared().acquire()) {
      assertThatThrownBy(() -> SqlFence.claim(source, reader)).hasMessageContaining("shared");
      assertThat(reader.isHeld()).isTrue();
    }
    try (Lease tree = fencelog.lease(resource).subtree().acquire()) {
      SqlFence.claim(source, tree);
      assertThat(earlier.once("before", db -> {})).isTrue();

      assertThat(SqlFence.claim(source, tree.on(name)).once("mine", db -> {})).isTrue();
      assertThatThrownBy(() -> earlier.once("after", db -> {}))
          .isInstanceOf(LeaseLostException.class);
    }
  }

  @Test
  void onSqliteSuchAWorkerHoldsOffItsSuccessorsClaimAndComesBeforeIt() throws Exception {
    reset(Database.SQLITE);
    try (Cli worker = stoppedWorker(Database.SQLITE, true)) {
      var hasty = Database.source(Database.SQLITE.url().replace("60000", "10"));
      assertThatThrownBy(() -> SqlFence.claim(hasty, resource, takeOver(), PATIENT))
          .hasMessageContaining("SQLITE_BUSY");

      assertThat(resume(worker)).contains("committed");
    }
    assertThat(succeed(Database.SQLITE).<Long>transaction(PausingWorker::read)).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource
  void eightWorkersLoseNoUpdateWithTheFenceAndSomeWithout(Database database) throws Exception {
    assertThat(lostUpdates(database, true)).isZero();
    assertThat(lostUpdates(database, false)).isPositive();
  }

  /** Now and then, a worker pauses between its read and its write, and loses its lease. */
  private long lostUpdates(Database database, boolean fenced) throws Exception {
    reset(database);
    var acknowledged = new AtomicInteger();
    var refused = new AtomicInteger();
    List<Callable<Void>> workers = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      var random = new SplittableRandom(i);
      boolean steady = i == 0; // So that they are never all paused.
      Runnable perhapsPause =
          () -> {
            int before = acknowledged.get();
            if (!steady && random.nextBoolean()) {
              fencelog.revoke(resource, "paused");
              await()
                  .atMost(5, MINUTES)
                  .pollInterval(Duration.ofMillis(10))
                  .until(() -> acknowledged.get() > Math.min(before, UPDATES - 1));
            }
          };
      workers.add(
          () -> {
            while (acknowledged.get() < UPDATES) {
              try (Lease lease =
                  fencelog.lease(resource).waitUpTo(Duration.ofMinutes(5)).acquire()) {
                increment(database, fenced, lease.token(), perhapsPause);
                acknowledged.incrementAndGet();
              } catch (LeaseLostException e) {
                refused.incrementAndGet();
              }
            }
            return null;
          });
    }
    var pool = Executors.newFixedThreadPool(workers.size());
    for (var result : pool.invokeAll(workers, 5, MINUTES)) {
      result.get();
    }
    pool.shutdown();
    assertThat(refused.get() > 0).isEqualTo(fenced);
    return acknowledged.get() - Long.parseLong(database.sql("SELECT n FROM counter").get(0));
  }

  private void increment(Database database, boolean fenced, long token, Runnable pause)
      throws SQLException {
    if (fenced) {
      SqlFence fence = SqlFence.claim(database.source(), resource, token, PATIENT);
      long count = fence.transaction(PausingWorker::read);
      pause.run();
      fence.transaction(db -> write(db, count + 1));
    } else {
      try (var db = database.source().getConnection()) {
        long count = read(db);
        pause.run();
        write(db, count + 1);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void anOperationAppliesOnceAcrossHoldersAndNotAtAllIfItFails(Database database) throws Exception {
    reset(database);
    SqlFence.Operation add = db -> write(db, read(db) + 1);
    SqlFence first = succeed(database);
    assertThatThrownBy(
            () ->
                first.once(
                    "a",
                    db -> {
                      add.run(db);
                      throw new IllegalStateException("halfway");
                    }))
        .hasMessage("halfway");

    assertThat(first.once("a", add)).isTrue();
    assertThat(first.once("a", add)).isFalse();
    SqlFence second = succeed(database);
    assertThat(second.once("a", add)).isFalse();
    assertThat(second.once("A", add)).isTrue();
    assertThat(second.once("a ", add)).isTrue();
    assertThat(database.sql("SELECT n FROM counter")).containsExactly("3");
  }

  @ParameterizedTest
  @EnumSource
  void aRefusalLosesTheLeaseAndAForgottenClaimIsNotTakenForOne(Database database) throws Exception {
    reset(database);
    try (Lease lease = fencelog.lease(resource).acquire()) {
      SqlFence fence = SqlFence.claim(database.source(), lease);
      database.sql("DELETE FROM fencelog_fences");
      assertThatThrownBy(() -> fence.transaction(db -> write(db, 1)))
          .hasMessageContaining("forgotten the claim");

      SqlFence.claim(database.source(), resource, (1L << 53) - 2, PATIENT);
      assertThatThrownBy(() -> fence.transaction(db -> write(db, 1)))
          .isInstanceOf(LeaseLostException.class);
      assertThat(lease.state()).isEqualTo(LeaseState.LOST);
      assertThatThrownBy(() -> SqlFence.claim(database.source(), resource, (1L << 53) - 3, PATIENT))
          .isInstanceOf(LeaseLostException.class);
    }
    assertThat(database.sql("SELECT n FROM counter")).containsExactly("0");
  }

  @Test
  void aJavaHolderAndAPythonHolderFenceEachOther() throws Exception {
    Database database = Database.SQLITE;
    reset(database);
    SqlFence before = succeed(database);
    fencelog.revoke(resource, "over to Python");
    var python =
        new ProcessBuilder(
            Python.interpreter(),
            "-u",
            "src/test/resources/sql/holder.py",
            database.url().replaceAll("^jdbc:sqlite:|\\?.*", ""),
            resource);
    python.environment().put("FENCELOG_URL", SERVICE.url());
    python.environment().put("PYTHONPATH", "../clients/python/tests");
    try (Cli holder = Cli.start(python)) {
      holder.awaitOutput("pausing");
      assertThatThrownBy(() -> before.transaction(db -> write(db, -1)))
          .isInstanceOf(LeaseLostException.class);
      succeed(database).transaction(db -> write(db, read(db) + 100));

      assertThat(holder.awaitExit().out()).contains("the database refused it");
    }
    assertThat(database.sql("SELECT n FROM counter")).containsExactly("101");
  }

  private Cli stoppedWorker(Database database, boolean inside) throws Exception {
    Cli worker =
        Cli.start(PausingWorker.class, database.url(), resource, "" + takeOver(), "" + inside);
    worker.awaitOutput("pausing");
    signal(worker, "STOP");
    return worker;
  }

  private static String resume(Cli worker) throws Exception {
    signal(worker, "CONT");
    return worker.awaitExit().out();
  }

  private static void signal(Cli worker, String name) throws Exception {
    String kill = "kill -" + name + " " + worker.process().pid();
    assertThat(new ProcessBuilder("sh", "-c", kill).start().waitFor()).isZero();
  }
}
