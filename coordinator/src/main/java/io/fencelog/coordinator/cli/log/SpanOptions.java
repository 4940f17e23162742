package io.fencelog.coordinator.cli.log;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.cli.input.DurationConverter;
import io.fencelog.coordinator.tools.history.Moment;
import io.fencelog.coordinator.tools.history.Span;
import java.time.Clock;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/**
 * The part of the log that a history is about. One zone serves to read and to print all of its
 * times. By default that is UTC, so that a date means the same on every machine, but whoever types
 * today or yesterday means their own.
 */
final class SpanOptions {
  @Spec(Spec.Target.MIXEE)
  @Nullable CommandSpec verb;

  @Option(names = "--since", paramLabel = "WHEN", description = "Nothing earlier.")
  @Nullable String since;

  @Option(names = "--until", paramLabel = "WHEN", description = "Nothing later.")
  @Nullable String until;

  @Option(
      names = "--on",
      paramLabel = "DAY",
      description = "One whole day: a date, today or yesterday.")
  @Nullable String on;

  @Option(
      names = "--at",
      paramLabel = "WHEN",
      description = "Show one resource's leases, task and entries as they were then.")
  @Nullable String at;

  @Option(
      names = "--zone",
      paramLabel = "ZONE",
      converter = ZoneConverter.class,
      description =
          "The time zone to read and print in, such as Europe/Berlin. Default: UTC, or this machine's if today or yesterday is given.")
  @Nullable ZoneId zone;

  /** The span. With {@code --at}, it ends at that moment. */
  Span span(Clock clock) {
    if (at != null) {
      if (since != null || until != null || on != null) {
        throw usage("--at cannot go with --since, --until or --on");
      }
      return new Span(Moment.START, moment("--at", at, clock));
    }
    if (on != null) {
      if (since != null || until != null) {
        throw usage("--on cannot go with --since or --until");
      }
      String day = on;
      return namedDay(day, clock).orElseGet(() -> date(day, clock));
    }
    Moment from = since == null ? Moment.START : moment("--since", since, clock);
    Moment to = until == null ? Moment.END : moment("--until", until, clock);
    if (until != null && namedDay(until, clock).isPresent()) {
      to = new Moment(to.value() - 1, true); // Midnight belongs to the day that it begins.
    }
    if (from.isTime() == to.isTime() && from.value() > to.value()) {
      throw usage("--since is later than --until. For one whole day, use --on");
    }
    return new Span(from, to);
  }

  ZoneId zoneToPrint(Clock clock) {
    return requireNonNullElse(chosenZone(clock), ZoneOffset.UTC);
  }

  private @Nullable ZoneId chosenZone(Clock clock) {
    boolean local =
        Stream.of(since, until, on, at)
            .anyMatch(typed -> typed != null && namedDay(typed, clock).isPresent());
    return zone == null && local ? clock.getZone() : zone;
  }

  private Optional<Span> namedDay(String typed, Clock clock) {
    ZoneId local = requireNonNullElse(zone, clock.getZone());
    LocalDate today = LocalDate.ofInstant(clock.instant(), local);
    return switch (typed.strip().toLowerCase(Locale.ROOT)) {
      case "today" -> Optional.of(Span.of(today, local));
      case "yesterday" -> Optional.of(Span.of(today.minusDays(1), local));
      default -> Optional.empty();
    };
  }

  private Span date(String typed, Clock clock) {
    try {
      return Span.of(LocalDate.parse(typed.strip()), zoneToPrint(clock));
    } catch (DateTimeException | ArithmeticException e) {
      throw usage("--on: '%s' is not today, yesterday or a date like 2030-01-31".formatted(typed));
    }
  }

  private Moment moment(String option, String typed, Clock clock) {
    try {
      return namedDay(typed, clock)
          .map(Span::since)
          .or(() -> Moment.parse(typed, chosenZone(clock)))
          .orElseGet(() -> ago(typed, clock));
    } catch (TypeConversionException e) {
      throw usage(
          "%s: '%s' is not a position, a time with its zone (2030-01-31T12:00Z, 2030-01-31T13:00+01:00), a date (2030-01-31), today, yesterday or an age (15m)"
              .formatted(option, typed));
    }
  }

  private static Moment ago(String typed, Clock clock) {
    String age = typed.replaceFirst("(?i)\\s*ago\\s*$", "");
    return Moment.time(clock.instant().minus(new DurationConverter().convert(age)));
  }

  private ParameterException usage(String message) {
    return new ParameterException(requireNonNull(verb).commandLine(), message);
  }

  static final class ZoneConverter implements ITypeConverter<ZoneId> {
    @Override
    public ZoneId convert(String typed) {
      String text = typed.strip();
      try {
        return ZoneId.of(
            ZoneId.getAvailableZoneIds().stream()
                .filter(text::equalsIgnoreCase)
                .findAny()
                .orElse(text));
      } catch (DateTimeException e) {
        throw new TypeConversionException(
            "'%s' is not a time zone such as America/New_York, UTC or +01:00".formatted(typed));
      }
    }
  }
}
