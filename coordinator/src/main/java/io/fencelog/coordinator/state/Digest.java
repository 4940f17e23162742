package io.fencelog.coordinator.state;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A running checksum of a set of rows: their number, and the sum of their XXH3 hashes. A sum does
 * not depend on order, so changing a row costs two hashes however many rows there are. It detects
 * accidents, and is no defence against someone who may write the changelog.
 *
 * <p>The stored form is three big-endian longs: the log offset that the rows are the state of, the
 * number of rows, and the sum. Releases share it through the changelog, so it cannot change.
 */
final class Digest {
  private static final int BYTES = 3 * Long.BYTES;

  private final HashStream64 hash = Hashing.xxh3_64().hashStream();
  private long rows;
  private long sum;

  /** Accounts for one row's change. Null means that the row is absent. */
  void replace(byte[] key, byte @Nullable [] before, byte @Nullable [] after) {
    if (!ReservedKeys.isDigested(key)) {
      return;
    }
    if (before != null) {
      rows--;
      sum -= hash(key, before);
    }
    if (after != null) {
      rows++;
      sum += hash(key, after);
    }
  }

  private long hash(byte[] key, byte[] value) {
    return hash.reset().putInt(key.length).putBytes(key).putBytes(value).getAsLong();
  }

  byte[] encode(long offset) {
    return ByteBuffer.allocate(BYTES).putLong(offset).putLong(rows).putLong(sum).array();
  }

  /** Whether a stored digest is well-formed and was taken before this log offset. */
  static boolean isBehind(byte[] stored, long offset) {
    return stored.length == BYTES && ByteBuffer.wrap(stored).getLong() < offset;
  }

  /** Says how this digest differs from a stored one. */
  String describeMismatch(byte[] stored, long offset) {
    long expected = stored.length == BYTES ? ByteBuffer.wrap(stored).getLong(Long.BYTES) : rows;
    return expected == rows
        ? "its rows at offset %d do not match their digest".formatted(offset)
        : "it has %d rows at offset %d, where its digest counts %d"
            .formatted(rows, offset, expected);
  }
}
