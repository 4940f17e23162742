package io.fencelog.coordinator.log;

import org.apache.kafka.common.Uuid;

/** Compares the id that a topic has now with one that was recorded earlier. */
public final class TopicIds {
  private static final String NONE = Uuid.ZERO_UUID.toString();

  private TopicIds() {}

  /**
   * Whether the topic may be the one that was recorded. Old brokers give topics no id, and an
   * upgrade assigns one, so a recorded id of zero matches any id.
   */
  public static boolean same(String recorded, String current) {
    return recorded.equals(current) || recorded.equals(NONE);
  }
}
