package io.fencelog.coordinator.log;

import org.apache.kafka.common.Uuid;

/** Compares the id that a topic has now with one that was recorded earlier. */
public final class TopicIds {
  private static final String NONE = Uuid.ZERO_UUID.toString();

  private TopicIds() {}

  /**
   * Whether the topic may be the one that was recorded. Old brokers give topics no id, and an
   * upgrade then gives each topic its first, so a record of none matches any.
   */
  public static boolean same(String recorded, String current) {
    return recorded.equals(current) || recorded.equals(NONE);
  }
}
