package io.fencelog.coordinator.dev.demo;

import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpRequest;
import io.fencelog.client.internal.http.HttpResponse;
import java.io.PrintStream;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.Map;
import java.util.Random;

/**
 * One agent of the swarm. It renews only between the steps of its work and never checks its
 * deadline. So a slow step puts its lease at risk, and if the lease expires, only the fencing token
 * stops the next write.
 */
final class Agent {
  private static final int TTL_MS = 8_000;
  private static final int GRACE_MS = 2_000;
  private static final int WAIT_MS = 60_000;

  /** Past three quarters of the TTL, but short of expiry. */
  private static final int SLOW_STEP_MS = 7_000;

  private static final int FROZEN_STEP_MS = TTL_MS + GRACE_MS + 3_000;

  private final HttpApi server;
  private final String name;
  private final String resource;
  private final PrintStream out;
  private final Random random = new Random();

  Agent(HttpApi server, String name, String resource, PrintStream out) {
    this.server = server;
    this.name = name;
    this.resource = resource;
    this.out = out;
  }

  /** Runs jobs until a write is refused. If {@code doomed}, the agent freezes in its first job. */
  void workUntilFencedOut(boolean doomed) throws InterruptedException {
    Map<String, ?> terms =
        Map.of(
            "resource", resource,
            "holder", name,
            "ttlMs", TTL_MS,
            "graceMs", GRACE_MS,
            "waitMs", WAIT_MS);
    while (true) {
      HttpResponse grant = send("acquire", terms);
      if (grant.body().get("token") instanceof Long token && !doJob(token, doomed)) {
        return;
      }
      Thread.sleep(random.nextInt(200, 1_500));
    }
  }

  private boolean doJob(long token, boolean doomed) throws InterruptedException {
    Map<String, ?> lease = Map.of("resource", resource, "token", token);
    int steps = random.nextInt(5, 12);
    for (int step = 1; step <= steps; step++) {
      think(doomed && step == 4 ? 0 : random.nextInt(doomed ? 4 : 0, 60));
      String progress = "{\"step\": %s, \"of\": %s, \"by\": \"%s\"}".formatted(step, steps, name);
      if (!write(token, "progress", progress)) {
        return false;
      }
      send("renew", lease);
    }
    if (!write(token, "result", "Finished by %s in %s steps.".formatted(name, steps))) {
      return false;
    }
    send("release", lease);
    return true;
  }

  private void think(int luck) throws InterruptedException {
    if (luck == 0) {
      say("freezes while it holds " + resource);
      Thread.sleep(FROZEN_STEP_MS);
    } else if (luck <= 3) {
      Thread.sleep(SLOW_STEP_MS);
    } else {
      Thread.sleep(random.nextInt(600, 2_200));
    }
  }

  private boolean write(long token, String key, String value) throws InterruptedException {
    HttpResponse answer =
        send("write", Map.of("resource", resource, "token", token, "key", key, "value", value));
    if (!answer.ok()) {
      say(
          "writes to %s with token %s: %s. A new agent takes its place"
              .formatted(resource, token, answer.body().get("code")));
    }
    return answer.ok();
  }

  private HttpResponse send(String route, Map<String, ?> fields) throws InterruptedException {
    return server.call(HttpRequest.post(route, fields, null, Call.MAX_TIMEOUT));
  }

  private void say(String what) {
    out.printf("%tT  %-12s %s%n", LocalTime.now(ZoneId.systemDefault()), name, what);
  }
}
