package io.fencelog.coordinator.server.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.state.Entry;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * An entry with the start of its value, as text or, if it is binary, in hexadecimal.
 *
 * @param bytes the size of the whole value, or null if the entry was deleted
 * @param cut whether the value was truncated
 */
record EntryRow(
    String key,
    long version,
    long token,
    @Nullable Integer bytes,
    @Nullable String text,
    @Nullable String hex,
    boolean cut) {
  static final int TEXT_BYTES = 2_048;
  static final int HEX_BYTES = 64;

  static EntryRow of(String key, Entry entry) {
    ByteBuffer value = entry.getValue();
    if (value == null) {
      return new EntryRow(key, entry.getVersion(), entry.getToken(), null, null, null, false);
    }
    int size = value.remaining();
    String text = text(value);
    String hex = null;
    if (text == null) {
      byte[] start = new byte[Math.min(size, HEX_BYTES)];
      value.duplicate().get(start);
      hex = HexFormat.ofDelimiter(" ").formatHex(start);
    }
    boolean cut = size > (text == null ? HEX_BYTES : TEXT_BYTES);
    return new EntryRow(key, entry.getVersion(), entry.getToken(), size, text, hex, cut);
  }

  /**
   * The start of a value as text, or null if it is not UTF-8 or is mostly control characters. A
   * character that the truncation splits is dropped, and does not make the value count as binary.
   */
  private static @Nullable String text(ByteBuffer value) {
    ByteBuffer start = value.slice().limit(Math.min(value.remaining(), TEXT_BYTES));
    var text = CharBuffer.allocate(start.remaining());
    boolean whole = value.remaining() <= TEXT_BYTES;
    if (UTF_8.newDecoder().decode(start, text, whole).isError()) {
      return null;
    }
    String decoded = text.flip().toString();
    long controls =
        decoded.chars().filter(c -> Character.isISOControl(c) && "\t\n\r".indexOf(c) < 0).count();
    return controls * 2 > decoded.length() ? null : decoded;
  }
}
