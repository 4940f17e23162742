package io.fencelog.cli.input;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** A duration as people type it: 500ms, 30s, 1m30s, 1.5h, 7d or "2 minutes". */
public final class DurationConverter implements ITypeConverter<Duration> {
  private static final String NUMBER = "[0-9]*\\.?[0-9]+";
  private static final Pattern PART = Pattern.compile("\\G(" + NUMBER + ") *([a-z]+) *");
  private static final Duration LONGEST = Duration.ofDays(36_500);

  @Override
  public Duration convert(String typed) {
    String text = typed.strip().toLowerCase(Locale.ROOT);
    if (text.equals("0")) {
      return Duration.ZERO;
    }
    if (text.matches(NUMBER)) {
      throw new TypeConversionException(
          "'%s' needs a unit, such as %ss or %sms".formatted(text, text, text));
    }
    BigDecimal millis = BigDecimal.ZERO;
    int end = 0;
    for (Matcher part = PART.matcher(text); part.find(); end = part.end()) {
      BigDecimal unit = BigDecimal.valueOf(unitMs(part.group(2), typed));
      millis = millis.add(new BigDecimal(part.group(1)).multiply(unit));
    }
    if (end == 0 || end < text.length()) {
      throw notADuration(typed);
    }
    if (millis.compareTo(BigDecimal.valueOf(LONGEST.toMillis())) > 0) {
      throw new TypeConversionException("'" + typed + "' is longer than a hundred years");
    }
    // Round up, so that a very short duration does not become zero.
    return Duration.ofMillis(millis.setScale(0, RoundingMode.UP).longValueExact());
  }

  private static long unitMs(String unit, String typed) {
    return switch (unit) {
      case "ms", "millisecond", "milliseconds" -> 1;
      case "s", "sec", "secs", "second", "seconds" -> 1_000;
      case "m", "min", "mins", "minute", "minutes" -> 60_000;
      case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
      case "d", "day", "days" -> 86_400_000;
      default -> throw notADuration(typed);
    };
  }

  private static TypeConversionException notADuration(String typed) {
    return new TypeConversionException(
        "'" + typed + "' is not a duration such as 500ms, 30s, 1m30s, 2h or 7d");
  }
}
