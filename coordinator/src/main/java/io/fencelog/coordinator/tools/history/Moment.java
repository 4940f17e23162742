package io.fencelog.coordinator.tools.history;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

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
          .optionalStart()
          .parseLenient()
          .appendOffset("+HH", "Z")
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
    return parse(typed, null);
  }

  /**
   * The same, with a zone for a date and for a time that has none. A time that the zone skips or
   * repeats when its clocks change still needs its own.
   */
  public static Optional<Moment> parse(String typed, @Nullable ZoneId zone) {
    String text = typed.strip();
    if (text.matches("[0-9]{1,18}")) {
      return Optional.of(position(Long.parseLong(text)));
    }
    try {
      String iso = text.replaceFirst(" +", "T").replace(" ", "").replaceFirst("(?i)UTC$", "Z");
      TemporalAccessor parsed =
          TIME.parseBest(iso, OffsetDateTime::from, LocalDateTime::from, LocalDate::from);
      if (parsed instanceof LocalDate day) {
        parsed = day.atStartOfDay(zone != null ? zone : ZoneOffset.UTC);
      } else if (parsed instanceof LocalDateTime local) {
        if (zone == null || zone.getRules().getValidOffsets(local).size() != 1) {
          return Optional.empty();
        }
        parsed = local.atZone(zone);
      }
      return Optional.of(time(Instant.from(parsed)));
    } catch (DateTimeException | ArithmeticException e) {
      return Optional.empty();
    }
  }

  String describe(ZoneId zone) {
    if (isTime) {
      return HistoryJson.time(value, zone);
    }
    return equals(START) ? "the start" : equals(END) ? "the end" : "position " + value;
  }

  boolean isBefore(long position, long appendTime) {
    return value < (isTime ? appendTime : position);
  }

  boolean isAfter(long position, long appendTime) {
    return value > (isTime ? appendTime : position);
  }
}
