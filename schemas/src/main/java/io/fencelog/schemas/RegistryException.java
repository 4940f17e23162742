package io.fencelog.schemas;

import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * A schema registry could not be reached, or refused. It says nothing against the record at hand,
 * so a consumer should try that record again rather than skip it.
 */
public final class RegistryException extends KafkaException {
  private static final long serialVersionUID = 1;

  RegistryException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
