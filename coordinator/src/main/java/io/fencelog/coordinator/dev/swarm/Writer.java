package io.fencelog.coordinator.dev.swarm;

import static java.util.Objects.requireNonNull;

import io.fencelog.client.internal.http.HttpResponse;
import java.util.Map;
import java.util.Random;

/**
 * Works on one resource under an exclusive lease. It renews only between the steps of its work and
 * never checks its deadline. So a slow step puts its lease at risk, and if the lease expires, only
 * the fencing token stops the next write.
 */
final class Writer {
  private static final int TTL_MS = 8_000;
  private static final int GRACE_MS = 2_000;

  /** Past three quarters of the TTL, but short of expiry. */
  private static final int SLOW_STEP_MS = 7_000;

  private static final int FROZEN_STEP_MS = TTL_MS + GRACE_MS + 3_000;

  private final Agent agent;
  private final String resource;
  private final Random random = new Random();

  Writer(Agent agent, String resource) {
    this.agent = agent;
    this.resource = resource;
  }

  /** Runs jobs until a write is refused. If {@code doomed}, the agent freezes in its first job. */
  void workUntilFencedOut(boolean doomed) throws InterruptedException {
    Map<String, ?> terms = Map.of("resource", resource, "ttlMs", TTL_MS, "graceMs", GRACE_MS);
    while (doJob((Long) requireNonNull(agent.acquire(terms).get("token")), doomed)) {
      Agent.sleep(200, 1_500);
    }
  }

  private boolean doJob(long token, boolean doomed) throws InterruptedException {
    Map<String, ?> lease = Map.of("resource", resource, "token", token);
    int steps = random.nextInt(5, 12);
    for (int step = 1; step <= steps; step++) {
      think(doomed && step == 4 ? 0 : random.nextInt(doomed ? 4 : 0, 60));
      String progress =
          "{\"step\": %s, \"of\": %s, \"by\": \"%s\"}".formatted(step, steps, agent.name());
      if (!write(token, "progress", progress)) {
        return false;
      }
      agent.post("renew", lease);
    }
    if (!write(token, "result", "Finished by %s in %s steps.".formatted(agent.name(), steps))) {
      return false;
    }
    agent.post("release", lease);
    return true;
  }

  private void think(int luck) throws InterruptedException {
    if (luck == 0) {
      agent.say("freezes while it holds " + resource);
      Thread.sleep(FROZEN_STEP_MS);
    } else if (luck <= 3) {
      Thread.sleep(SLOW_STEP_MS);
    } else {
      Agent.sleep(600, 2_200);
    }
  }

  private boolean write(long token, String key, String value) throws InterruptedException {
    HttpResponse answer =
        agent.post(
            "write", Map.of("resource", resource, "token", token, "key", key, "value", value));
    if (!answer.ok()) {
      agent.say(
          "writes to %s with token %s: %s. A new agent takes its place"
              .formatted(resource, token, answer.body().get("code")));
    }
    return answer.ok();
  }
}
