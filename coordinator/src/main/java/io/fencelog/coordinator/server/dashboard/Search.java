package io.fencelog.coordinator.server.dashboard;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * What the reader is looking for: part of a name or a whole token, among one holder's or
 * everyone's.
 *
 * @param text already {@linkplain #fold folded}
 * @param token the text as a number, or 0 if it is none
 * @param holder an exact name, or empty for every holder
 */
record Search(String text, long token, String holder) {
  private static final Pattern ACCENTS = Pattern.compile("\\p{InCombiningDiacriticalMarks}");

  static Search of(String text, String holder) {
    return new Search(fold(text), text.matches("[0-9]{1,16}") ? Long.parseLong(text) : 0, holder);
  }

  /** Removes the differences that a search ignores: case, accents and Unicode's spellings. */
  static String fold(String name) {
    String decomposed = Normalizer.normalize(name, Normalizer.Form.NFKD);
    // Greek has a second lower-case sigma, for the end of a word.
    return ACCENTS.matcher(decomposed).replaceAll("").toLowerCase(Locale.ROOT).replace('ς', 'σ');
  }

  boolean isEmpty() {
    return text.isEmpty() && holder.isEmpty();
  }
}
