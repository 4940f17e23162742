package io.fencelog.coordinator.cli.client;

import io.fencelog.coordinator.cli.Exit;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A worker's memory of its own lease. The ticket is saved before the acquire is sent, so a crash at
 * any point leaves enough to find the grant again. Neither ticket nor token can name a successor's.
 *
 * @param token null until the grant is known
 */
record LeaseFile(Path path, String resource, String ticket, @Nullable Long token) {
  private static final int MAX_BYTES = 16_384;

  /** Reads the file, if there is one. An empty one, as {@code mktemp} makes, counts as none. */
  static Optional<LeaseFile> read(Path path, @Nullable String expectedResource) {
    byte[] bytes;
    if (Files.exists(path) && !Files.isRegularFile(path)) {
      throw Failure.usage("--lease-file " + path + " is not an ordinary file");
    }
    try (InputStream in = Files.newInputStream(path)) {
      bytes = in.readNBytes(MAX_BYTES);
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw new Failure(Exit.FAILED, "cannot read " + path + ": " + Failure.reason(e));
    }
    if (bytes.length == 0) {
      return Optional.empty();
    }
    LeaseFile file = parse(path, bytes);
    if (expectedResource != null && !expectedResource.equals(file.resource)) {
      throw Failure.usage(
          path
              + " is for '"
              + file.resource
              + "', not '"
              + expectedResource
              + "'; use one file for each lease");
    }
    return Optional.of(file);
  }

  static LeaseFile require(Path path, @Nullable String expectedResource) {
    return read(path, expectedResource)
        .orElseThrow(
            () ->
                Failure.lost(
                    "there is no lease in " + path + ": it was released, or never acquired"));
  }

  private static LeaseFile parse(Path path, byte[] bytes) {
    try {
      Json json = Json.parse(bytes);
      String resource = json.text("resource");
      String ticket = json.text("ticket");
      if (resource != null && ticket != null) {
        return new LeaseFile(path, resource, ticket, json.number("token"));
      }
    } catch (IOException e) {
      // Reported below.
    }
    throw Failure.usage(path + " is not a lease file; it was left as it is");
  }

  /** Saves a grant. */
  LeaseFile granted(long grantedToken) {
    return new LeaseFile(path, resource, ticket, grantedToken).save();
  }

  /** Replaces the file in one step, readable by its owner alone. */
  LeaseFile save() {
    Json json = new Json().with("resource", resource).with("ticket", ticket).with("token", token);
    try {
      Path draft = Files.createTempFile(path.toAbsolutePath().getParent(), ".lease", null);
      try {
        Files.writeString(draft, json + "\n", StandardOpenOption.WRITE, StandardOpenOption.SYNC);
        Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw new Failure(Exit.FAILED, "cannot write " + path + ": " + Failure.reason(e));
    }
    return this;
  }

  void delete() {
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      throw new Failure(Exit.FAILED, "cannot remove " + path + ": " + Failure.reason(e));
    }
  }
}
