package io.fencelog.bench.compare;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.systems.DevServer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A passed {@code fencelog audit} of all that the run sent.
 *
 * @param seconds from the start of its process to the end
 */
public record Audit(long commands, double seconds) {
  static Audit of(DevServer dev) {
    long start = System.nanoTime();
    String report = dev.site().run("audit", dev.verb("audit"));
    double seconds = Waits.secondsSince(start);
    Matcher count = Pattern.compile("Counts: +(\\d+) commands").matcher(report);
    require(count.find() && report.contains("The audit passed."), "the audit says", report);
    return new Audit(Long.parseLong(count.group(1)), seconds);
  }

  public double commandsPerSecond() {
    return commands / seconds;
  }
}
