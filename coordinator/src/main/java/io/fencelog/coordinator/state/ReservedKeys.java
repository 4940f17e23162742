package io.fencelog.coordinator.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** The keys of the rows that lie outside the rules' tables. No caller may change these arrays. */
@SuppressWarnings("MutablePublicArray")
public final class ReservedKeys {
  /** The id of the changelog topic that has had every change since the state was empty. */
  public static final byte[] CHANGELOG_ID = key("!changelog");

  /** The last position whose outputs were already published when the state was last empty. */
  public static final byte[] PUBLISHED = key("!published");

  /** Why no coordinator may go on with this log. It is written outside any transaction. */
  public static final byte[] LOG_UNUSABLE = key("!condemned");

  /** The {@link Digest} of the other rows. It is the last record of each transaction. */
  static final byte[] DIGEST = key("!digest");

  /** The changelog offset that a folder's rows correspond to. It never goes into the changelog. */
  static final byte[] CHECKPOINT = key("!checkpoint");

  private ReservedKeys() {}

  static boolean isDigested(byte[] key) {
    return !Arrays.equals(key, DIGEST)
        && !Arrays.equals(key, CHECKPOINT)
        && !Arrays.equals(key, LOG_UNUSABLE);
  }

  private static byte[] key(String name) {
    return name.getBytes(UTF_8);
  }
}
