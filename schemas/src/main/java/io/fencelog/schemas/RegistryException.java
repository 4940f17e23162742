package io.fencelog.schemas;

import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * A schema registry could not be reached, or refused a request. This does not mean that the record
 * being processed is bad, so a consumer should retry that record rather than skip it.
 */
public final class RegistryException extends KafkaException {
  private static final long serialVersionUID = 1;

  RegistryException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
