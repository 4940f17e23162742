package io.fencelog.cli.leases;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.paths.NameTree;
import io.fencelog.client.internal.http.JsonText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The file in which a worker keeps its lease between commands. The ticket is saved before the
 * acquire is sent, so a crash at any point leaves enough to find the grant again. Neither the
 * ticket nor the token can ever refer to a successor's lease.
 *
 * @param token null until the grant is known
 * @param picked the resource that the coordinator picked, if the request left the choice to it
 */
public record LeaseFile(
    Path path, AcquireTarget target, String ticket, @Nullable Long token, @Nullable String picked) {
  /** Room for the longest list of the longest names. */
  private static final int MAX_BYTES = 2 << 20;

  LeaseFile(Path path, AcquireTarget target, String ticket) {
    this(path, target, ticket, null, null);
  }

  /** Reads the file, if there is one. An empty one, as {@code mktemp} makes, counts as none. */
  static Optional<LeaseFile> read(Path path) {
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
    return bytes.length == 0 ? Optional.empty() : Optional.of(parse(path, bytes));
  }

  public static LeaseFile require(Path path) {
    return read(path)
        .orElseThrow(
            () ->
                Failure.lost(
                    "there is no lease in " + path + ": it was released, or never acquired"));
  }

  private static LeaseFile parse(Path path, byte[] bytes) {
    try {
      Json json = new Json(JsonText.parse(bytes));
      AcquireTarget target = AcquireTarget.from(json);
      String ticket = json.text("ticket");
      Long token = json.number("token");
      // A corrupt token must not be read as an absent one, or acquire could take a new lease.
      if (target != null && ticket != null && json.has("token") == (token != null)) {
        String picked = target.isPicked() ? json.text("resource") : null;
        if (!target.isPicked() || (picked == null) == (token == null)) {
          return new LeaseFile(path, target, ticket, token, picked);
        }
      }
    } catch (IOException e) {
      // Reported below.
    }
    throw Failure.usage(path + " is not a lease file; it was left as it is");
  }

  /** What the lease covers. */
  List<String> resources() {
    if (picked != null) {
      return List.of(picked);
    }
    if (target.isPicked()) {
      throw unfinished();
    }
    return target.names();
  }

  /** The resource to act on: one that the user named and it covers, or else its only resource. */
  public String member(@Nullable String named) {
    List<String> resources = resources();
    if (named == null && resources.size() > 1) {
      throw Failure.usage(path + " is for " + target + ": name the RESOURCE that you mean");
    }
    if (named != null && !covers(named)) {
      throw isNotFor(AcquireTarget.one(named));
    }
    return named == null ? resources.get(0) : named;
  }

  public boolean covers(String name) {
    return NameTree.covers(resources(), target.isSubtree(), name);
  }

  /** Fails unless the saved lease could have resulted from the user's present request. */
  void check(AcquireTarget asked) {
    // The list of candidates may have changed since the grant. It need only still contain the
    // resource that was picked.
    boolean offered =
        picked != null
            && (asked.kind() == AcquireTarget.Kind.ONE || asked.kind() == AcquireTarget.Kind.ANY)
            && asked.names().contains(picked)
            && asked.isShared() == target.isShared()
            && asked.isSubtree() == target.isSubtree();
    if (!offered && !target.isLike(asked)) {
      throw isNotFor(asked);
    }
  }

  Failure isNotFor(AcquireTarget asked) {
    AcquireTarget own = picked == null ? target : target.narrowedTo(picked);
    return Failure.usage(
        path + " is for " + own + ", not " + asked + "; use one file for each lease");
  }

  Failure unfinished() {
    return new Failure(
        Exit.LOST,
        path + " has no lease yet, as its acquire did not finish; run that acquire again");
  }

  /** Saves a grant. */
  LeaseFile granted(Json grant) {
    String resource = target.isPicked() ? grant.requiredText("resource") : null;
    return new LeaseFile(path, target, ticket, grant.required("token"), resource).save();
  }

  /** Replaces the file in one step, readable by its owner alone. */
  LeaseFile save() {
    Json json =
        target.toJson().with("resource", picked).with("ticket", ticket).with("token", token);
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

  public void delete() {
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      throw new Failure(Exit.FAILED, "cannot remove " + path + ": " + Failure.reason(e));
    }
  }
}
