package io.fencelog.coordinator.server.access;

import static java.util.stream.Collectors.toUnmodifiableMap;

import io.fencelog.coordinator.log.OperatorException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The keys in a file as it is now. Each look-up asks whether the file has changed, which costs a
 * microsecond or two, and makes a new or removed key count from the very next request. Thread-safe.
 */
public final class Keys {
  private static final Logger LOG = LoggerFactory.getLogger(Keys.class);

  private record Loaded(List<?> stamp, Map<String, Caller> byHash) {}

  private final Path file;
  private volatile Loaded loaded;

  /** Throws an {@link OperatorException} if the file is missing or wrong. */
  public Keys(Path file) {
    this.file = file;
    loaded = new Loaded(stamp(file), load(file));
  }

  /** Finds a secret's caller. Only hashes are compared, so timing reveals nothing of a secret. */
  public Optional<Caller> find(String secret) {
    if (!stamp(file).equals(loaded.stamp())) {
      reload();
    }
    return Optional.ofNullable(loaded.byHash().get(Key.hash(secret)));
  }

  private synchronized void reload() {
    List<?> stamp = stamp(file);
    if (stamp.equals(loaded.stamp())) {
      return;
    }
    Map<String, Caller> byHash = loaded.byHash();
    try {
      byHash = load(file);
      LOG.info("Reloaded {}; keys in force: {}", file, byHash.size());
    } catch (OperatorException e) {
      // Refusing every key because of a typo in the file would cost every holder its lease.
      LOG.error("The earlier keys stay in force: {}", e.getMessage());
    }
    loaded = new Loaded(stamp, byHash);
  }

  private static Map<String, Caller> load(Path file) {
    return KeyFile.read(file).stream().collect(toUnmodifiableMap(Key::sha256, Key::caller));
  }

  private static List<?> stamp(Path file) {
    try {
      var now = Files.readAttributes(file, BasicFileAttributes.class);
      return Arrays.asList(
          now.fileKey(), now.lastModifiedTime(), now.size(), Files.isReadable(file));
    } catch (IOException e) {
      return List.of();
    }
  }
}
