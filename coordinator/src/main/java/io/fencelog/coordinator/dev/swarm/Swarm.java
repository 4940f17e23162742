package io.fencelog.coordinator.dev.swarm;

import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.Servers;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.service.DevServer;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Keeps agents at work on a server of its own, and replaces each one that loses a lease. */
public final class Swarm implements AutoCloseable {
  /** What one agent does. When it returns, the next agent takes its place. */
  private interface Job {
    /** The agent's number is its predecessor's plus the size of the team, starting from 1. */
    void run(Agent agent, int number) throws InterruptedException;
  }

  private record Team(String role, int size, Job job) {}

  private static final String RESEARCH = "research";
  private static final String REVIEW = "review";
  private static final String INDEX = "search/index";
  private static final List<String> REPOS =
      List.of("repos/api/main", "repos/api/main", "repos/billing/main", "repos/web/main");
  private static final List<String> TICKETS = List.of("tickets/4821", "tickets/4830");

  /** The first planners and researchers freeze, so that a viewer soon sees a takeover. */
  private static final List<Team> TEAMS =
      List.of(
          new Team("planner", 3, (agent, n) -> write(agent, "plans/launch", n <= 3)),
          new Team("coder", 4, (agent, n) -> write(agent, REPOS.get(n % 4), false)),
          new Team("support", 2, (agent, n) -> write(agent, TICKETS.get(n % 2), false)),
          new Team("indexer", 1, (agent, n) -> write(agent, INDEX, false)),
          new Team("searcher", 2, (agent, n) -> Reader.keepReading(agent, INDEX)),
          new Team("analyst", 3, (agent, n) -> Reader.keepReading(agent, "datasets/sales")),
          new Team("editor", 1, (agent, n) -> Submitter.keepFilled(agent, RESEARCH)),
          new Team(
              "researcher",
              3,
              (agent, n) -> new Worker(agent, RESEARCH, REVIEW).workUntilFencedOut(n <= 2)),
          // There are more reviewers than researchers, so that their queue cannot grow.
          new Team(
              "reviewer",
              4,
              (agent, n) -> new Worker(agent, REVIEW, null).workUntilFencedOut(false)));

  private final PrintStream out;
  private final DevServer dev;
  private final CompletableFuture<Void> failed = new CompletableFuture<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("fencelog-swarm"));

  private Swarm(PrintStream out, DevServer dev) {
    this.out = out;
    this.dev = dev;
  }

  /** Starts the servers, and the agents once those are ready. Port 0 means a free one. */
  public static Swarm start(PrintStream out, int port) throws IOException {
    out.println("Starting a Kafka broker and a coordinator...\n");
    var swarm = new Swarm(out, DevServer.temporary(port));
    var unused = swarm.dev.service().ready().thenRun(swarm::hire);
    return swarm;
  }

  /** Fails if the coordinator or an agent does. Otherwise the swarm goes on until it is closed. */
  public CompletableFuture<Void> stopped() {
    return failed.applyToEither(dev.service().stopped(), unused -> null);
  }

  private void hire() {
    String url = dev.service().url();
    out.printf(
        "%d agents are at work. Watch them on the dashboard:%n%n    %s/%n%nCtrl-C stops them.%n%n",
        TEAMS.stream().mapToInt(Team::size).sum(), url);
    var server = new HttpApi(new Servers(url, "", null), Duration.ofSeconds(10));
    for (Team team : TEAMS) {
      for (int seat = 1; seat <= team.size(); seat++) {
        int first = seat;
        threads.execute(() -> staff(server, team, first));
      }
    }
    var cleaner = new Cleaner(dev.cluster(), List.of(RESEARCH, REVIEW));
    var cleaners = new Team("cleaner", 1, (agent, n) -> cleaner.keepCleaning(agent));
    threads.execute(() -> staff(server, cleaners, 1));
  }

  private void staff(HttpApi server, Team team, int first) {
    try {
      for (int number = first; !threads.isShutdown(); number += team.size()) {
        team.job().run(new Agent(team.role() + "-" + number, server, out), number);
      }
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {
      if (!threads.isShutdown()) {
        failed.completeExceptionally(new OperatorException("an agent failed: " + e, e));
      }
    }
  }

  private static void write(Agent agent, String resource, boolean doomed)
      throws InterruptedException {
    new Writer(agent, resource).workUntilFencedOut(doomed);
  }

  @Override
  public void close() {
    threads.shutdownNow();
    dev.close();
  }
}
