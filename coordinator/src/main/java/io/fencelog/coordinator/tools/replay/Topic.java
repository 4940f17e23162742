package io.fencelog.coordinator.tools.replay;

import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.util.List;
import java.util.Optional;

/** The topics that a backup saves. */
public enum Topic {
  COMMANDS,
  WRITES,
  EVENTS;

  /** The topics that a coordinator publishes to. Retention may delete their old records. */
  public static final List<Topic> OUTPUTS = List.of(WRITES, EVENTS);

  /** The topic's name in Kafka. */
  public String in(Namespace namespace) {
    return switch (this) {
      case COMMANDS -> namespace.commands();
      case WRITES -> namespace.writes();
      case EVENTS -> namespace.events();
    };
  }

  /** The position that a record of this topic carries, if it is a readable write or event. */
  public Optional<Long> positionIn(byte[] value) {
    try {

      return switch (this) {
        case COMMANDS -> Optional.empty();
        case WRITES -> Optional.of(WireSchema.WRITE.unframeAnyVersion(value).getPosition());
        case EVENTS -> Optional.of(WireSchema.EVENT.unframeAnyVersion(value).getPosition());
      };
    } catch (MalformedException e) {
      return Optional.empty();
    }
  }
}
