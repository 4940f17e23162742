package io.fencelog.client.internal;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Measures a command, and finds what no transport could carry faithfully or what would get a whole
 * batch refused. All other validation is left to the coordinator's rules.
 */
public final class CommandCheck {
  private @Nullable Answer refusal;
  private long bytes;

  public CommandCheck(Command command, Call call) {
    for (Schema.Field field : command.getSchema().getFields()) {
      Object value = command.get(field.pos());
      if (value instanceof String text) {
        check(field.name(), text);
      } else if (value instanceof ByteBuffer buffer) {
        bytes += buffer.remaining();
      }
    }
    check("principal", call.principal());
    check("idempotency key", requireNonNullElse(call.idempotencyKey(), ""));
    if (command.getResources() != null) {
      check(command.getResources());
    }
    if (command.getKind() == null) {
      refusal = Answer.refusal(Code.INVALID, "the command has no kind");
    } else if ("".equals(call.idempotencyKey())) {
      refusal = Answer.refusal(Code.INVALID, "the idempotency key is empty");
    }
  }

  /** Why the command must not be sent, or null if it may be. */
  public @Nullable Answer refusal() {
    return refusal;
  }

  /** The size of the command's text and value. */
  public long bytes() {
    return bytes;
  }

  private void check(List<String> resources) {
    resources.forEach(name -> check("resource", name));
    if (resources.size() > Protocol.MAX_RESOURCES) {
      String rule = "resources must have 1 to %s names, not %s";
      refusal =
          Answer.refusal(Code.INVALID, rule.formatted(Protocol.MAX_RESOURCES, resources.size()));
    }
  }

  private void check(String field, String text) {
    long length = 0;
    for (int i = 0; i < text.length(); ) {
      int c = text.codePointAt(i);
      i += Character.charCount(c);
      length += c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
      if (c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE) {
        // Encoding as UTF-8 would replace the surrogate with '?', which makes a different name.
        refusal = Answer.refusal(Code.INVALID, "the " + field + " has an unpaired surrogate");
      }
    }
    if (length > Protocol.MAX_NAME_BYTES) {
      String limit = " is longer than " + Protocol.MAX_NAME_BYTES + " bytes of UTF-8";
      refusal = Answer.refusal(Code.TOO_LARGE, "the " + field + limit);
    }
    bytes += length;
  }
}
