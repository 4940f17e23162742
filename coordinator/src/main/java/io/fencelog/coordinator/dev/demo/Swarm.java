package io.fencelog.coordinator.dev.demo;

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
  /** Agents of one kind, and what they compete for. */
  private record Team(String role, int size, List<String> resources) {}

  private static final List<Team> TEAMS =
      List.of(
          new Team("planner", 3, List.of("plans/launch")),
          new Team(
              "coder",
              5,
              List.of("repos/api/main", "repos/billing/main", "repos/web/main", "repos/docs/main")),
          new Team("support", 4, List.of("tickets/4821", "tickets/4830", "tickets/4844")),
          new Team("indexer", 2, List.of("search/index")));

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
      for (int seat = 0; seat < team.size(); seat++) {
        int place = seat;
        threads.execute(() -> staff(server, team, place));
      }
    }
  }

  private void staff(HttpApi server, Team team, int seat) {
    String resource = team.resources().get(seat % team.resources().size());
    try {
      for (int number = seat + 1; !threads.isShutdown(); number += team.size()) {
        // The first planners all freeze, so that a viewer soon sees a takeover.
        boolean doomed = team.equals(TEAMS.get(0)) && number <= team.size();
        new Agent(server, team.role() + "-" + number, resource, out).workUntilFencedOut(doomed);
      }
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {
      if (!threads.isShutdown()) {
        failed.completeExceptionally(new OperatorException("an agent failed: " + e, e));
      }
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    dev.close();
  }
}
