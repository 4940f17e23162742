package io.fencelog.bench.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** Numbers as people read them, with no more digits than a measurement has. */
public final class Figures {
  private Figures() {}

  /** To three significant digits. */
  public static String of(double value) {
    if (!Double.isFinite(value)) {
      return "n/a";
    }
    var rounded = new BigDecimal(value).round(new MathContext(3));
    int decimals = Math.max(0, Math.min(2, rounded.scale()));
    return String.format(Locale.ROOT, "%,." + decimals + "f", rounded);
  }

  public static String count(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }

  public static String percent(double share) {
    return String.format(Locale.ROOT, "%.1f%%", 100 * share);
  }

  public static String mebibytes(long bytes) {
    return count(bytes >> 20) + " MiB";
  }
}
