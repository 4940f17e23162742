package io.fencelog.coordinator.state;

import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.Protocol;
import io.fencelog.state.Memory;
import io.fencelog.state.Progress;
import java.util.Optional;
import java.util.function.BiConsumer;

/** For the tools that handle rows as opaque bytes, in a snapshot or in the changelog. */
public final class EncodedRows {
  private static final Codec<Memory> MEMORY =
      new Codec<>(Memory.getClassSchema(), Memory::customEncode);

  private EncodedRows() {}

  /** Visits every row of the rules' tables, in order. */
  public static void forEach(Store store, BiConsumer<byte[], byte[]> visitor) {
    store.scan(
        new byte[] {'A'},
        new byte[] {'Z' + 1},
        (key, row) -> {
          visitor.accept(key, row);
          return true;
        });
  }

  /** Decodes a row if it is the progress row. */
  public static Optional<Progress> progressIn(byte[] key, byte[] row) {
    return State.progressIn(key, row);
  }

  /**
   * Whether a row is a request or a ticket that has expired by a log time. Such a row affects no
   * decision, and two replays may delete it at different moments.
   */
  public static boolean hasExpired(byte[] key, byte[] row, long now) {
    return (key[0] == 'M' || key[0] == 'T')
        && now - MEMORY.decode(row).getAt() > Protocol.RETRY_WINDOW_MS;
  }
}
