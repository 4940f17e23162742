package io.fencelog.bench.compare;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Usage;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/**
 * Runs a load in passes until it is steady: a pass is no faster than the best before it, and the
 * just-in-time compilers of the server and the harness have all but finished.
 *
 * @param steady false if the time ran out first
 */
public record WarmUp(double seconds, boolean steady) {
  private static final double STEADY_GAIN = 1.03;
  private static final double STEADY_COMPILER_CORES = 0.08;

  /** A pass takes each step once, and a step gives its rate. */
  public static WarmUp run(Server server, Duration longest, List<Supplier<Sample>> steps) {
    long start = System.nanoTime();
    double best = 0;
    while (true) {
      long passStart = System.nanoTime();
      double compiledBefore = compilerSeconds(server);
      double logs = 0;
      for (Supplier<Sample> step : steps) {
        if (best > 0 && Waits.secondsSince(start) > longest.toSeconds()) {
          return new WarmUp(Waits.secondsSince(start), false);
        }
        logs += Math.log1p(step.get().opsPerSecond());
      }
      double rate = Math.exp(logs / steps.size());
      double cores = (compilerSeconds(server) - compiledBefore) / Waits.secondsSince(passStart);
      System.err.printf(
          Locale.ROOT, "  warming up: %,.0f a second, compilers on %.2f cores%n", rate, cores);
      if (rate < best * STEADY_GAIN && cores < STEADY_COMPILER_CORES) {
        return new WarmUp(Waits.secondsSince(start), true);
      }
      best = Math.max(best, rate);
    }
  }

  private static double compilerSeconds(Server server) {
    return server.compilerSeconds() + Usage.compilerSeconds(ProcessHandle.current().pid());
  }

  @Override
  public String toString() {
    return Math.round(seconds) + " s" + (steady ? "" : " (its limit)");
  }
}
