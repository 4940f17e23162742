package io.fencelog.coordinator.sql;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.client.internal.sql.Script;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs the very text that {@code fencelog sql} prints. */
class PrintedSqlIT {
  private static final String MINIFLARE = "4.20251217.0";

  @ParameterizedTest
  @EnumSource
  void isWhatTheJavaFenceRunsAndItsOneRowFormRefusesAStaleToken(Database database)
      throws Exception {
    String dialect = database.name().toLowerCase(Locale.ROOT);
    var script = new Script(Cli.run("sql", "--dialect", dialect).out());
    assertThat(script.text()).isEqualTo(Script.of(dialect).text());
    database.sql(
        "CREATE TABLE your_table (id INT, value TEXT, fence_token BIGINT NOT NULL DEFAULT 0)",
        "INSERT INTO your_table (id) VALUES (1)");

    try (var db = database.source().getConnection()) {
      script.run(db, "row-write", Map.of("id", 1, "token", 7L, "value", "first"));
      script.run(db, "row-write", Map.of("id", 1, "token", 7L, "value", "second"));
      script.run(db, "row-claim", Map.of("id", 1, "token", 8L));
      script.run(db, "row-claim", Map.of("id", 1, "token", 7L));
      script.run(db, "row-write", Map.of("id", 1, "token", 7L, "value", "stale"));
      if (database == Database.MYSQL) {
        assertThat(script.run(db, "row-check", Map.of("id", 1))).isEqualTo(8L);
      }
    }

    assertThat(database.sql("SELECT value FROM your_table")).containsExactly("second");
  }

  @Test
  void theTablesAloneCanBePipedAndAnUnknownDialectIsAUsageError() throws Exception {
    try (var db = Database.source("jdbc:sqlite::memory:").getConnection();
        var statement = db.createStatement()) {
      statement.executeUpdate(Cli.run("sql", "--dialect", "d1", "--tables").out());
      assertThat(statement.executeQuery("SELECT * FROM fencelog_guard").next()).isFalse();
    }
    assertThat(Cli.run("sql", "--dialect", "oracle").exit()).isEqualTo(2);
  }

  @Test
  void theD1GuardAbortsAStaleBatch() throws Exception {
    Path folder = Files.createDirectories(Path.of("target/miniflare-" + MINIFLARE));
    if (!Files.exists(folder.resolve("node_modules/.package-lock.json"))) {
      run(
          folder,
          "npm",
          "install",
          "--prefix",
          ".",
          "--no-audit",
          "--no-fund",
          "miniflare@" + MINIFLARE);
    }
    var script = new Script(Cli.run("sql", "--dialect", "d1").out());
    var parts =
        Stream.of("tables", "claim", "guard", "record", "row-claim", "row-write")
            .collect(Collectors.toMap(name -> name, script::part));
    String test = Path.of("src/test/resources/sql/d1.mjs").toAbsolutePath().toString();

    assertThat(run(folder, "node", test, new ObjectMapper().writeValueAsString(parts)))
        .contains("D1 refused the stale holder");
  }

  private static String run(Path folder, String... command) {
    Programs.require(command[0]);
    try (Cli program = Cli.start(new ProcessBuilder(command).directory(folder.toFile()))) {
      Cli.Result result = program.awaitExit();
      assertThat(result.exit()).as(result.err()).isZero();
      return result.out();
    }
  }
}
