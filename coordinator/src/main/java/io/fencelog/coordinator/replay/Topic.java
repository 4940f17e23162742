package io.fencelog.coordinator.replay;

import io.fencelog.schemas.Namespace;

/** The topics that a namespace keeps for good. */
public enum Topic {
  COMMANDS,
  WRITES,
  EVENTS;

  /** The topic's name in Kafka. */
  public String in(Namespace namespace) {
    return switch (this) {
      case COMMANDS -> namespace.commands();
      case WRITES -> namespace.writes();
      case EVENTS -> namespace.events();
    };
  }
}
