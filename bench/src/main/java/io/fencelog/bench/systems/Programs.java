package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the peers where Debian puts them, and the versions of their clients. */
public final class Programs {
  static final Path ROOT = Path.of(System.getProperty("bench.root"));
  static final Path ZOOKEEPER = Path.of("/usr/share/java/zookeeper.jar");

  private Programs() {}

  /** Fails, before anything has started, with one command that installs all that is missing. */
  public static void requireInstalled(Collection<SystemName> systems) {
    var missing = new LinkedHashSet<String>();
    for (SystemName system : systems) {
      switch (system) {
        case ETCD -> missing.add(onPath("etcd") ? "" : "etcd-server");
        case ZOOKEEPER -> missing.add(Files.exists(ZOOKEEPER) ? "" : "libzookeeper-java");
        case POSTGRESQL, POSTGRESQL_BATCHED ->
            missing.add(postgres().isPresent() ? "" : "postgresql");
        case REDIS -> missing.add(onPath("redis-server") ? "" : "redis-server");
        default -> {}
      }
    }
    missing.remove("");
    require(
        missing.isEmpty(),
        "a peer is missing. Leave it out with --systems, or install it and stop its service",
        "apt-get install --no-install-recommends " + String.join(" ", missing));
  }

  private static boolean onPath(String program) {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(System.getenv().getOrDefault("PATH", ""))
        .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
  }

  /** The folder with the newest PostgreSQL's programs. */
  static Optional<Path> postgres() {
    try (Stream<Path> versions = Files.list(Path.of("/usr/lib/postgresql"))) {
      return versions
          .map(version -> version.resolve("bin"))
          .filter(bin -> Files.isExecutable(bin.resolve("postgres")))
          .max(Comparator.naturalOrder());
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  /** The first version number in a program's output. */
  static String version(String text) {
    Matcher number = Pattern.compile("\\d+(\\.\\d+)+").matcher(text);
    return number.find() ? number.group() : "of unknown version";
  }

  /** The version in the name of a class's jar. */
  static String version(Class<?> library) {
    String jar = library.getProtectionDomain().getCodeSource().getLocation().getPath();
    return version(jar.substring(jar.lastIndexOf('/') + 1));
  }
}
