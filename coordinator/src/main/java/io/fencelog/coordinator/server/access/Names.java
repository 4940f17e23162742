package io.fencelog.coordinator.server.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.schemas.Protocol;

/** Checks a resource, key, principal or label against the log's rule, before it is sent. */
public final class Names {
  /** The rule as the end of an error message, to follow a field's name. */
  public static final String RULE =
      "must be at most " + Protocol.MAX_NAME_BYTES + " bytes of UTF-8, without control characters";

  private Names() {}

  /** Whether the text follows the {@link #RULE}. It may be empty. */
  public static boolean isValid(String text) {
    return text.length() <= Protocol.MAX_NAME_BYTES
        && text.codePoints()
            .noneMatch(
                c -> Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE)
        && text.getBytes(UTF_8).length <= Protocol.MAX_NAME_BYTES;
  }
}
