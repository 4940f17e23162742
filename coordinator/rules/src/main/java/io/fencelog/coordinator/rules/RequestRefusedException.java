package io.fencelog.coordinator.rules;

import io.fencelog.avro.Code;
import java.util.OptionalInt;

/** A record that is refused as a whole, before any of its commands is looked at. */
final class RequestRefusedException extends Exception {
  private static final long serialVersionUID = 1;

  final Code code;
  final transient OptionalInt unknownSchemaId;

  RequestRefusedException(Code code, String message) {
    this(code, message, OptionalInt.empty());
  }

  RequestRefusedException(Code code, String message, OptionalInt unknownSchemaId) {
    super(message, null, false, false);
    this.code = code;
    this.unknownSchemaId = unknownSchemaId;
  }
}
