package io.fencelog.coordinator.cli.log;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.output.Terminal;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.history.Coverage;
import io.fencelog.coordinator.tools.history.Filter;
import io.fencelog.coordinator.tools.history.History;
import io.fencelog.coordinator.tools.history.Printer;
import io.fencelog.coordinator.tools.history.Printer.Format;
import io.fencelog.coordinator.tools.history.Search;
import io.fencelog.coordinator.tools.history.Span;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Source;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Show who held a resource and what they wrote, or search the log for who did what.",
      "Without RESOURCE, or with --principal, --holder or --renewals, it shows reads, waits, every refusal and changes of the settings too.",
      "WHEN is a position (a token is one), a time such as 2030-01-31T12:00Z, an age such as 15m, or the start of a day: a date, today or yesterday.",
      "The range that was covered goes to standard error."
    },
    sortOptions = false,
    footer = {
      "%nExamples:",
      "  fencelog history config/board --key layout --since 2h",
      "  fencelog history config/board --at 1042 --json",
      "  fencelog history --principal planner --on yesterday --csv > planner.csv"
    })
public final class HistoryCommand implements Runnable {
  @Spec @Nullable CommandSpec verb;

  @Parameters(paramLabel = "RESOURCE", arity = "0..1", description = "One resource's exact name.")
  @Nullable String resource;

  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only resources whose names start with this.")
  @Nullable String prefix;

  @Option(
      names = "--principal",
      paramLabel = "NAME",
      description = "Only what this principal did, and what became of its leases.")
  @Nullable String principal;

  @Option(names = "--holder", paramLabel = "NAME", description = "Only this holder's rows.")
  @Nullable String holder;

  @Option(names = "--key", paramLabel = "KEY", description = "Only entries with this key.")
  @Nullable String key;

  @Option(names = "--renewals", description = "Also each renewal that succeeded.")
  boolean renewals;

  @Mixin SpanOptions when = new SpanOptions();

  @Option(names = "--json", description = "One JSON object a line, with whole values.")
  boolean json;

  @Option(names = "--csv", description = "A header and rows, for a spreadsheet.")
  boolean csv;

  @Mixin SourceOptions from = new SourceOptions();

  @Override
  public void run() {
    if ("".equals(resource)) {
      throw usage("a resource's name is not empty");
    }
    if (Stream.of(resource, prefix, principal, holder)
        .filter(Objects::nonNull)
        .anyMatch(name -> name.chars().anyMatch(Character::isISOControl))) {
      throw usage("a name has no control characters, such as a tab or the end of a line");
    }
    if (resource != null && prefix != null) {
      throw usage("RESOURCE cannot go with --prefix");
    }
    if (json && csv) {
      throw usage("--json cannot go with --csv");
    }
    if (when.at != null && isSearch()) {
      throw usage("--at needs a RESOURCE, and cannot go with --principal, --holder or --renewals");
    }
    Clock clock = Clock.system(ZoneId.systemDefault());
    Span span = when.span(clock);
    try {
      LongTask.run(meter -> print(span, when.zoneToPrint(clock), meter));
    } catch (UncheckedIOException e) {
      String why = String.valueOf(requireNonNull(e.getCause()).getMessage());
      if (!why.equals("Broken pipe")) { // A reader such as head has seen enough.
        throw new OperatorException("the history is incomplete: " + why, e);
      }
    }
  }

  private boolean isSearch() {
    return resource == null || principal != null || holder != null || renewals;
  }

  private void print(Span span, ZoneId zone, ProgressMeter meter) {
    Format text = isSearch() ? Format.TEXT_WITH_RESOURCE : Format.TEXT;
    Format format = json ? Format.JSON : csv ? Format.CSV : text;
    var printer = new Printer(format, zone, Output::line);
    // Hide the progress bar once output has begun, because it would garble the printed lines.
    Meter untilOutput =
        (task, done, total) -> meter.show(task, printer.rows() == 0 ? done : total, total);
    Instant readAt = from.offline ? null : Instant.now();
    Coverage coverage;
    try (Source source = from.open(meter)) {
      coverage =
          replay(
              source,
              span,
              untilOutput,
              fact -> {
                meter.close();
                printer.print(fact);
              });
    }
    meter.close();
    printer.finish();
    if (printer.rows() == 0) {
      System.err.println(
          isSearch()
              ? "Nothing matches. Names and prefixes are compared exactly, without wildcards."
              : "The log has no such grant or write of " + resource + ".");
    }
    coverage.lines(zone, readAt).stream().map(Terminal::printable).forEach(System.err::println);
  }

  private Coverage replay(Source source, Span span, Meter meter, Consumer<ObjectNode> listener) {
    if (isSearch()) {
      var filter =
          new Filter(resource, requireNonNullElse(prefix, ""), key, principal, holder, renewals);
      return Search.run(source, filter, span, meter, listener);
    }
    var history = new History(source, requireNonNull(resource), key, meter);
    return when.at == null
        ? history.changes(span.since(), span.until(), listener)
        : history.at(span.until(), listener);
  }

  private ParameterException usage(String message) {
    return new ParameterException(requireNonNull(verb).commandLine(), message);
  }
}
