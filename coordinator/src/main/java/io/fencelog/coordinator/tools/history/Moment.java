package io.fencelog.coordinator.tools.history;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.util.Locale;
import java.util.Optional;

/** A point in a log: a position, or a time by the broker's clock. */
public record Moment(long value, boolean isTime) {
  public static final Moment START = position(Long.MIN_VALUE);
  public static final Moment END = position(Long.MAX_VALUE);

  private static final DateTimeFormatter TIME =
      new DateTimeFormatterBuilder()
          .parseCaseInsensitive()
          .append(DateTimeFormatter.ISO_LOCAL_DATE)
          .optionalStart()
          .appendLiteral('T')
          .append(DateTimeFormatter.ISO_LOCAL_TIME)
          .parseLenient()
          .appendOffset("+HH", "Z")
          .optionalEnd()
          .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
          .parseDefaulting(ChronoField.OFFSET_SECONDS, 0)
          .toFormatter(Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);

  static Moment position(long position) {
    return new Moment(position, false);
  }

  public static Moment time(Instant time) {
    return new Moment(time.toEpochMilli(), true);
  }

  /** Reads a position, a date (its start, in UTC), or a date and time with its zone. */
  public static Optional<Moment> parse(String typed) {
    String text = typed.strip();
    if (text.matches("[0-9]{1,18}")) {
      return Optional.of(position(Long.parseLong(text)));
    }
    try {
      String iso = text.replaceFirst(" +", "T").replace(" ", "").replaceFirst("(?i)UTC$", "Z");
      return Optional.of(time(OffsetDateTime.parse(iso, TIME).toInstant()));
    } catch (DateTimeException | ArithmeticException e) {
      return Optional.empty();
    }
  }

  boolean isBefore(long position, long appendTime) {
    return value < (isTime ? appendTime : position);
  }

  boolean isAfter(long position, long appendTime) {
    return value > (isTime ? appendTime : position);
  }
}
