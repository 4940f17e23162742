package io.fencelog.client.internal;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A way to have commands decided: over Kafka, or through a coordinator's HTTP server. */
public interface Transport {
  /**
   * Sends a command, which the caller must not change afterwards. Never blocks or throws, so it may
   * be called under a lock.
   *
   * <p>The future may complete on an I/O thread, so what depends on it must not block. A refusal is
   * an answer, though never TRY_AGAIN, which the transport handles. The future fails with {@link
   * io.fencelog.client.UnavailableException} if the outcome is unknown and another try may help,
   * and with a plain {@link io.fencelog.client.FencelogException} if it will not.
   */
  CompletableFuture<Answer> send(Command command, Call call);

  /**
   * Adds a listener for notices, which must not block. A notice only tells the client sooner what a
   * later reply would, so a transport that has no notices may ignore the listener.
   */
  void onNotice(Consumer<Outcome> listener);
}
