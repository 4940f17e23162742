package io.fencelog.bench.scale;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.bench.systems.Wire;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The CPU that a coordinator uses when nobody calls. It is a process apart from the broker. */
public final class Idle {
  private static final String NAMESPACE = "idle";
  private static final double TARGET_CORES = 0.02;

  private Idle() {}

  public static List<Target> run(Stage stage) {
    Site site = stage.dev.site();

    String namespace = "--namespace=" + NAMESPACE;
    site.run("init", stage.dev.verb("init", namespace));
    String state = "--state-dir=" + site.folder(NAMESPACE);
    Server server =
        site.start("serve", Map.of(), stage.dev.verb("serve", namespace, state, "--port=0"));
    server.awaitOutput("is ready");

    Waits.sleep(stage.scaled(Duration.ofSeconds(10)));
    String young = Figures.percent(cores(stage, server));
    // Java compiles even a loop that turns ten times a second, and takes minutes to get to it.
    Waits.sleep(stage.scaled(Duration.ofSeconds(140)));
    double empty = cores(stage, server);
    try (var wire = new Wire(stage.dev.kafka(), NAMESPACE)) {
      Waits.result(wire.hold("kept"));
    }
    Waits.sleep(stage.scaled(Duration.ofSeconds(10)));
    double ticking = cores(stage, server);
    site.requireAlive();
    site.stop(server);
    return List.of(
        target("with no lease", empty, " after three minutes; " + young + " in the first"),
        target("with a live lease", ticking, ""));
  }

  private static double cores(Stage stage, Server server) {
    long start = System.nanoTime();
    double before = server.cpuSeconds();
    Waits.sleep(stage.scaled(Duration.ofSeconds(30)));
    return (server.cpuSeconds() - before) / Waits.secondsSince(start);
  }

  private static Target target(String when, double cores, String more) {
    return new Target(
        "an idle coordinator " + when,
        "under 2% of a core",
        Figures.percent(cores) + more,
        cores < TARGET_CORES);
  }
}
