package io.fencelog.bench.systems;

import io.fencelog.bench.load.Failure;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A PostgreSQL server with a table of leases. Its commits are synchronous, as by default. */
record Postgres(Server server, int port, String version) {
  /** Half of each page is left free, so that an update need not touch the index. */
  private static final String TABLE =
      """
      CREATE TABLE leases (
        resource text COLLATE "C" PRIMARY KEY,
        token bigint NOT NULL DEFAULT 0,
        expires timestamptz NOT NULL DEFAULT '-infinity',
        value bytea
      ) WITH (fillfactor = 50)""";

  static Postgres start(Site site) {
    Path bin = Programs.postgres().orElseThrow();
    String data = site.folder("postgresql").toString();
    boolean root = System.getProperty("user.name").equals("root");
    if (root) {
      site.run("chown", List.of("chown", "postgres:", data));
    }
    site.run(
        "initdb",
        command(root, bin.resolve("initdb"), "-D", data, "-Ubench", "-Atrust", "--no-locale"));
    int port = Site.freePort();
    Server server =
        site.start(
            "postgresql",
            Map.of(),
            command(
                root,
                bin.resolve("postgres"),
                "-D",
                data,
                "--port=" + port,
                "--listen_addresses=" + Site.LOOPBACK,
                "--unix_socket_directories=",
                "--shared_buffers=512MB",
                "--max_wal_size=4GB"));
    server.awaitOutput("ready to accept connections");
    try (Connection connection = connect(port);
        var statement = connection.createStatement()) {
      statement.execute(TABLE);
      String version = Programs.version(connection.getMetaData().getDatabaseProductVersion());
      return new Postgres(server, port, version);
    } catch (SQLException e) {
      throw new Failure("cannot set PostgreSQL up: " + e.getMessage(), e);
    }
  }

  private static List<String> command(boolean root, Path program, String... arguments) {
    List<String> command = new ArrayList<>();
    if (root) {
      command.addAll(List.of("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"));
    }
    command.add(program.toString());
    command.addAll(List.of(arguments));
    return command;
  }

  Connection connect() throws SQLException {
    return connect(port);
  }

  private static Connection connect(int port) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://%s:%s/postgres?user=bench&sslmode=disable"
            .formatted(Site.LOOPBACK, port));
  }
}
