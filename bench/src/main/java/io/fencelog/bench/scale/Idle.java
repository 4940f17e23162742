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

    Target empty = measure(stage, server, "with no lease");
    try (var wire = new Wire(stage.dev.kafka(), NAMESPACE)) {
      Waits.result(wire.hold("kept"));
    }
    Target ticking = measure(stage, server, "with a live lease");
    site.requireAlive();
    site.stop(server);
    return List.of(empty, ticking);
  }

  private static Target measure(Stage stage, Server server, String when) {
    Waits.sleep(stage.scaled(Duration.ofSeconds(10)));
    long start = System.nanoTime();
    double before = server.cpuSeconds();
    Waits.sleep(stage.scaled(Duration.ofSeconds(20)));
    double cores = (server.cpuSeconds() - before) / Waits.secondsSince(start);
    return new Target(
        "an idle coordinator " + when,
        "under 2% of a core",
        Figures.percent(cores),
        cores < TARGET_CORES);
  }
}
