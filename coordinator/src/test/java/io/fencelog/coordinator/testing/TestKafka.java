package io.fencelog.coordinator.testing;

import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** The one broker that the tests of a JVM share. It starts on first use and ends with the JVM. */
public final class TestKafka {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static final Path FOLDER = temporaryFolder();
  private static final EmbeddedBroker BROKER =
      // A busy machine must not get the broker fenced.
      EmbeddedBroker.start(
          FOLDER.resolve("kafka"),
          0,
          Map.of("broker.session.timeout.ms", "60000", "log.cleaner.backoff.ms", "500"));

  static {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  BROKER.close();
                  DataFolder.delete(FOLDER);
                }));
  }

  private TestKafka() {}

  public static String bootstrapServers() {
    return BROKER.bootstrapServers();
  }

  /** A namespace that has no topics yet. */
  public static Cluster unusedNamespace() {
    return new Cluster(
        Map.of("bootstrap.servers", bootstrapServers()),
        new Namespace("test" + NAMES.incrementAndGet()));
  }

  /** A namespace with its topics and genesis, and no coordinator. */
  public static Cluster newNamespace() {
    Cluster cluster = unusedNamespace();
    Init.run(cluster);
    return cluster;
  }

  /** A path of its own, for a coordinator's state, say. It is removed with the broker's data. */
  public static Path newFolder() {
    return FOLDER.resolve("folder" + NAMES.incrementAndGet());
  }

  private static Path temporaryFolder() {
    try {
      return Files.createTempDirectory("fencelog-test");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
