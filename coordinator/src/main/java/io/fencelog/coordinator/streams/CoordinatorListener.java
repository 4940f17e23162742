package io.fencelog.coordinator.streams;

import io.fencelog.avro.Event;
import io.fencelog.avro.Reply;

/** How a coordinator tells the rest of its process what happens. No method may block or throw. */
public interface CoordinatorListener {
  CoordinatorListener NONE = new CoordinatorListener() {};

  /**
   * Gets each event that this instance decides. It runs on the processing thread, before the
   * commit, so a successor may repeat the last few.
   */
  default void decided(Event event) {}

  /** Gets the event of a lease that was revoked or transferred, whichever instance decided it. */
  default void takenAway(Event event) {}

  /**
   * Is offered each reply and notice, with its key, on the processing thread. Returns whether it
   * was for this process, which spares it the trip through the replies topic.
   */
  default boolean takeReply(byte[] key, Reply reply, int ruleVersion) {
    return false;
  }
}
