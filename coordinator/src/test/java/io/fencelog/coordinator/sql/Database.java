package io.fencelog.coordinator.sql;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** The real databases. Each starts on first use, on a free loopback port, and ends with the JVM. */
enum Database {
  POSTGRESQL,
  MYSQL,
  SQLITE;

  private static final boolean ROOT = "root".equals(System.getProperty("user.name"));
  private static final Map<Database, String> URLS = new EnumMap<>(Database.class);

  String url() {
    synchronized (URLS) {
      return URLS.computeIfAbsent(this, Database::start);
    }
  }

  DataSource source() {
    return source(url());
  }

  static DataSource source(String url) {
    return (DataSource)
        Proxy.newProxyInstance(
            Database.class.getClassLoader(),
            new Class<?>[] {DataSource.class},
            (proxy, getConnection, none) -> DriverManager.getConnection(url));
  }

  /** Runs statements outside any fence, and returns the first column that the last one selects. */
  List<String> sql(String... statements) throws SQLException {
    List<String> values = new ArrayList<>();
    try (var db = source().getConnection();
        var statement = db.createStatement()) {
      for (String sql : statements) {
        for (var rows = statement.execute(sql) ? statement.getResultSet() : null;
            rows != null && rows.next(); ) {
          values.add(rows.getString(1));
        }
      }
    }
    return values;
  }

  private String start() {
    try {
      Path dir = Files.createTempDirectory("fencelog-" + this);
      Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwxrwxrwx"));
      int port = Ports.free();
      Cli server =
          switch (this) {
            case POSTGRESQL -> postgres(dir, port);
            case MYSQL -> mariadb(dir, port);
            case SQLITE -> null;
          };
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(server, dir)));
      String url =
          switch (this) {
            case POSTGRESQL -> "jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=test";
            case MYSQL ->
                "jdbc:mariadb://127.0.0.1:"
                    + port
                    + "/shop?createDatabaseIfNotExist=true&sslMode=disable";
            case SQLITE ->
                "jdbc:sqlite:" + dir.resolve("shop.db") + "?busy_timeout=60000&synchronous=OFF";
          };
      await()
          .atMost(2, MINUTES)
          .ignoreExceptions()
          .untilAsserted(() -> DriverManager.getConnection(url).close());
      return url;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void stop(Cli server, Path dir) {
    if (server != null) {
      server.close();
    }
    DataFolder.delete(dir);
  }

  private static Cli postgres(Path dir, int port) throws IOException {
    Path debian = Path.of("/usr/lib/postgresql");
    Path bin;
    try (var versions = Files.isDirectory(debian) ? Files.list(debian) : Stream.<Path>empty()) {
      bin =
          versions
              .map(version -> version.resolve("bin"))
              .filter(folder -> Files.exists(folder.resolve("postgres")))
              .findFirst()
              .orElseGet(() -> Programs.require("postgres").getParent());
    }
    String as = ROOT ? "setpriv --reuid postgres --regid postgres --clear-groups " : "";
    finish(launch(dir, as + bin + "/initdb -D data -U test -A trust -E UTF8 --no-sync"));
    return launch(dir, as + bin + "/postgres -D data -F -h 127.0.0.1 -k " + dir + " -p " + port);
  }

  private static Cli mariadb(Path dir, int port) {
    Path debian = Path.of("/usr/sbin/mariadbd");
    Path server = Files.exists(debian) ? debian : Programs.require("mariadbd");
    // With no grant tables to read, it needs nothing installed in its folder.
    return launch(
        dir,
        "%s --no-defaults --datadir=%s --socket=%s/socket --bind-address=127.0.0.1 --port=%d --skip-grant-tables --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0%s"
            .formatted(server, dir, dir, port, ROOT ? " --user=root" : ""));
  }

  private static Cli launch(Path dir, String command) {
    return Cli.start(new ProcessBuilder(command.split(" ", -1)).directory(dir.toFile()));
  }

  private static void finish(Cli program) {
    try (program) {
      Cli.Result result = program.awaitExit();
      assertThat(result.exit()).as(result.err()).isZero();
    }
  }
}
