package io.fencelog.coordinator.dev.swarm;

import static java.util.Objects.requireNonNull;

import java.util.Map;

/** Holds a resource under a shared lease, beside other readers and in turn with its writers. */
final class Reader {
  private Reader() {}

  static void keepReading(Agent agent, String resource) throws InterruptedException {
    Map<String, ?> terms = Map.of("resource", resource, "shared", true, "ttlMs", 20_000);
    while (true) {
      Object token = requireNonNull(agent.acquire(terms).get("token"));
      Map<String, ?> lease = Map.of("resource", resource, "token", token);
      agent.post("renew", lease);
      Agent.sleep(6_000, 12_000);
      agent.post("release", lease);
      Agent.sleep(200, 1_500);
    }
  }
}
