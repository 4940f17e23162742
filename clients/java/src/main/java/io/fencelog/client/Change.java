package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.EntryChange;
import io.fencelog.client.internal.Commands;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A write or delete of one entry, with its conditions. Immutable.
 *
 * <pre>{@code
 * lease.apply(Change.write("layout", bytes).expectedVersion(entry.version()));
 * }</pre>
 */
public final class Change {
  private final String key;
  private final byte @Nullable [] value;
  private final @Nullable Long expectedVersion;
  final @Nullable String idempotencyKey;

  private Change(
      String key,
      byte @Nullable [] value,
      @Nullable Long expectedVersion,
      @Nullable String idempotencyKey) {
    this.key = requireNonNull(key, "key");
    this.value = value;
    this.expectedVersion = expectedVersion;
    this.idempotencyKey = idempotencyKey;
  }

  /** Sets an entry to a copy of the value. */
  public static Change write(String key, byte[] value) {
    return new Change(key, requireNonNull(value, "value").clone(), null, null);
  }

  /** Removes an entry. It is refused with NOT_FOUND if there is none. */
  public static Change delete(String key) {
    return new Change(key, null, null, null);
  }

  /**
   * Makes the change conditional on the entry having this version, where 0 means absent. Any other
   * version causes a {@link VersionConflictException}.
   */
  public Change expectedVersion(long version) {
    return new Change(key, value, version, idempotencyKey);
  }

  /**
   * Names this change, so that applying it again within 15 minutes, from any client of the same
   * principal, has no further effect and gives the first result. The client's own retries are safe
   * without a key. Set one if your code retries, after an {@link UnavailableException} or a
   * restart.
   */
  public Change idempotencyKey(String idempotencyKey) {
    return new Change(key, value, expectedVersion, requireNonNull(idempotencyKey));
  }

  EntryChange inCommit(@Nullable String resource) {
    if (idempotencyKey != null) {
      throw new IllegalArgumentException(
          "set the idempotency key on the commit, not on its change");
    }
    return value == null
        ? new EntryChange(resource, key, null, true, expectedVersion)
        : new EntryChange(resource, key, ByteBuffer.wrap(value), null, expectedVersion);
  }

  Command command(String resource, long token) {
    CommandKind kind = value == null ? CommandKind.DELETE : CommandKind.WRITE;
    Command command = Commands.byToken(kind, resource, token);
    command.setKey(key);
    command.setValue(value == null ? null : ByteBuffer.wrap(value));
    command.setExpectedVersion(expectedVersion);
    return command;
  }
}
