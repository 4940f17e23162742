package io.fencelog.coordinator.dev.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.Position;
import io.fencelog.client.Subscription;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.service.DevServer;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Predicate;

/** Runs and narrates the demo of a paused worker, and fails if a step does not go as expected. */
public final class Demo implements AutoCloseable {
  static final String RESOURCE = "plans/launch";
  static final String KEY = "draft";
  static final Duration TTL = Duration.ofSeconds(3);
  static final Duration GRACE = Duration.ofSeconds(1);

  private static final String PLAN = "B's plan";
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final PrintStream out;
  private final long startNanos = System.nanoTime();
  private final List<Event> events = new ArrayList<>();
  private final CompletableFuture<Void> told = new CompletableFuture<>();
  private final Thread teller = new Thread(this::tell, "fencelog-demo");

  private final DevServer dev;

  private Demo(PrintStream out, int port) throws IOException {
    this.out = out;
    dev = DevServer.temporary(port);
  }

  /**
   * Starts the servers, and then the demo on a thread of its own. Closing interrupts that thread.
   */
  public static Demo start(PrintStream out, int port) throws IOException {
    out.println("Starting a Kafka broker and a coordinator...\n");
    var demo = new Demo(out, port);
    demo.teller.start();
    return demo;
  }

  /** Completes when the demo has ended. */
  public CompletableFuture<Void> told() {
    return told.copy();
  }

  private void tell() {
    try {
      await(dev.service().ready());
      say("fencelog", "is serving, on Kafka at " + dev.bootstrapServers());
      say("fencelog", "has its dashboard at " + dev.service().url() + "/");
      try (var a = new WorkerProcess(dev.bootstrapServers());
          var fencelog = Fencelog.connect(dev.bootstrapServers())) {
        pauseAndReplace(a, fencelog);
        consume(fencelog);
      }
      Report report = Audit.run(dev.cluster());
      report.lines().forEach(line -> say("audit", line));
      expect(report.passed(), "the audit to agree");
      out.println(
          "\nThe stale write never reached a reader. Next, try `fencelog demo --swarm` or `fencelog dev`.");
      told.complete(null);
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      told.completeExceptionally(e);
    }
  }

  @Override
  public void close() {
    teller.interrupt();
    told.exceptionally(reportedElsewhere -> null).join();
    dev.close();
  }

  private void pauseAndReplace(WorkerProcess a, Fencelog fencelog)
      throws IOException, InterruptedException {
    Subscription<Event> feed = fencelog.events(Position.START);
    long tokenA = Long.parseLong(a.nextReport());
    say(
        "A",
        "acquires %s for %s s: token %s, the offset of its request"
            .formatted(RESOURCE, TTL.toSeconds(), tokenA));
    say("A", "writes \"%s\": accepted as version %s".formatted(WorkerA.PLAN, a.nextReport()));
    a.freeze();
    say("A", "freezes (SIGSTOP to process %s), just before its next write".formatted(a.pid()));

    var queued = fencelog.lease(RESOURCE).holder("B").waitUpTo(PATIENCE).acquireAsync();
    say("B", "asks for " + RESOURCE + ", and waits");
    Event risk = event(feed, EventKind.AT_RISK);
    say(
        "alert",
        "%s's lease is at risk: no renewal, and %s ms left"
            .formatted(risk.getHolder(), risk.getRemainingMs()));
    Event expiry = event(feed, EventKind.EXPIRED);
    say(
        "fencelog",
        "%s's lease has expired, at offset %s".formatted(expiry.getHolder(), expiry.getPosition()));

    try (Lease b = await(queued)) {
      expect(b.token() > tokenA, "a higher token");
      say("B", "is granted the lease: token %s, higher than %s".formatted(b.token(), tokenA));
      long version = b.write(KEY, PLAN.getBytes(UTF_8));
      say("B", "writes \"%s\": accepted as version %s".formatted(PLAN, version));

      a.wake();
      say("A", "wakes, and writes \"%s\" with token %s".formatted(WorkerA.LATE_PLAN, tokenA));
      String told = a.nextReport();
      expect(told.equals("STALE_TOKEN"), "A to be told STALE_TOKEN, not " + told);
      Event refusal = event(feed, EventKind.REFUSED);
      say(
          "fencelog",
          "refuses that write, at offset %s: %s"
              .formatted(refusal.getPosition(), refusal.getCode()));
    }
  }

  /**
   * Shows what a consumer of the writes topic sees. The refusal event has already been read, so
   * every write before it has been committed.
   */
  private void consume(Fencelog fencelog) throws InterruptedException {
    Subscription<Write> feed = fencelog.writes(Position.START);
    var writes = new ArrayList<Write>();
    first(feed, writes, write -> write.getHolder().equals("B"), "B's write");
    writes.addAll(feed.poll(Duration.ofMillis(200)));
    for (Write write : writes) {
      say(
          "consumer",
          "has seen version %s: \"%s\", token %s"
              .formatted(write.getVersion(), UTF_8.decode(write.getValue()), write.getToken()));
    }
    expect(writes.size() == 2, "the consumer to see only the accepted writes");
  }

  private Event event(Subscription<Event> feed, EventKind kind) throws InterruptedException {
    return first(feed, events, event -> event.getKind() == kind, "the event " + kind);
  }

  private static <T> T first(Subscription<T> feed, List<T> seen, Predicate<T> wanted, String what)
      throws InterruptedException {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (seen.stream().noneMatch(wanted)) {
      expect(System.nanoTime() - deadline < 0, what);
      seen.addAll(feed.poll(Duration.ofMillis(100)));
    }
    return seen.stream().filter(wanted).findFirst().orElseThrow();
  }

  private static <T> T await(Future<T> future) throws InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  private static void expect(boolean happened, String what) {
    if (!happened) {
      throw new OperatorException("the demo went wrong: it expected " + what);
    }
  }

  private void say(String who, String what) {
    out.printf(
        Locale.ROOT, "%5.1f s  %-9s %s%n", (System.nanoTime() - startNanos) / 1e9, who, what);
  }
}
