package io.fencelog.coordinator.tools.audit;

import java.util.Locale;
import java.util.regex.Pattern;

/**
 * A link of the hash chain: a hash of the log through an offset. An operator who stores it
 * elsewhere can later prove that no record up to that offset has changed.
 *
 * @param hash SHA-256, in lower-case hexadecimal
 */
public record Link(long offset, String hash) {
  private static final Pattern FORM = Pattern.compile("([0-9]{1,18}):([0-9a-fA-F]{64})");

  /**
   * Reads what {@link #toString} wrote.
   *
   * @throws IllegalArgumentException if it is anything else
   */
  public static Link parse(String text) {
    var parts = FORM.matcher(text.strip());
    if (!parts.matches()) {
      throw new IllegalArgumentException(
          "it must be as an audit prints it: an offset, a colon and 64 hexadecimal digits");
    }
    return new Link(Long.parseLong(parts.group(1)), parts.group(2).toLowerCase(Locale.ROOT));
  }

  @Override
  public String toString() {
    return offset + ":" + hash;
  }
}
