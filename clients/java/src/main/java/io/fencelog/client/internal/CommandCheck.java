package io.fencelog.client.internal;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Measures a command, and finds what no transport could carry faithfully or what would get a whole
 * batch refused. All other validation is left to the coordinator's rules.
 */
public final class CommandCheck {
  private @Nullable Answer refusal;
  private long bytes;
  private int items;

  public CommandCheck(Command command, Call call) {
    check(command);
    check("principal", call.principal());
    check("idempotency key", requireNonNullElse(call.idempotencyKey(), ""));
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

  /** How many resources, changes and tasks the command lists. */
  public int items() {
    return items;
  }

  private void check(SpecificRecordBase record) {
    for (Schema.Field field : record.getSchema().getFields()) {
      Object value = record.get(field.pos());
      if (value != null) {
        checkValue(field.name(), value);
      }
    }
  }

  private void checkValue(String field, Object value) {
    if (value instanceof String text) {
      check(field, text);
    } else if (value instanceof ByteBuffer buffer) {
      bytes += buffer.remaining();
    } else if (value instanceof List<?> list) {
      check(field, list);
    } else if (value instanceof SpecificRecordBase record) {
      check(record);
    }
  }

  private void check(String field, List<?> list) {
    items += list.size();
    list.forEach(item -> checkValue("resource", item));
    if (field.equals("resources") && list.size() > Protocol.MAX_RESOURCES) {
      String rule = "resources must have 1 to %s names, not %s";
      refusal = Answer.refusal(Code.INVALID, rule.formatted(Protocol.MAX_RESOURCES, list.size()));
    } else if (list.size() > Protocol.MAX_ITEMS) {
      String rule = "one command has at most %s %s, not %s";
      refusal =
          Answer.refusal(Code.TOO_LARGE, rule.formatted(Protocol.MAX_ITEMS, field, list.size()));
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
    if (length > Protocol.MAX_NAME_BYTES && !field.equals("after")) {
      String limit = " is longer than " + Protocol.MAX_NAME_BYTES + " bytes of UTF-8";
      refusal = Answer.refusal(Code.TOO_LARGE, "the " + field + limit);
    }
    bytes += length;
  }
}
