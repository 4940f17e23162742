package io.fencelog.coordinator.dev.swarm;

import static java.util.Objects.requireNonNull;

import io.fencelog.client.internal.http.HttpResponse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Takes tasks from a queue, and finishes each with a commit. Like a {@link Writer} it sometimes
 * freezes, and then only the fencing token stops its commit.
 */
final class Worker {
  /** The error of each attempt at a task with one of these values, until someone retries it. */
  static final Map<String, String> ERRORS =
      Map.of(
          "dead link", "HTTPError: 404 Not Found while fetching the source",
          "long book",
              "ContextLengthError: the source has 412,806 tokens, and the limit is 200,000",
          "scanned report", "ValueError: the PDF has no text layer");

  private static final int TTL_MS = 5_000;
  private static final int GRACE_MS = 500;
  private static final int FROZEN_MS = TTL_MS + GRACE_MS + 1_500;
  private static final int FREEZES_ONE_IN = 40;
  private static final int COOL_DOWN_MS = 5_000;

  private final Agent agent;
  private final String queue;
  private final @Nullable String nextQueue;
  private final Random random = new Random();

  /** The commit that finishes a task also submits one to {@code nextQueue}, if that is given. */
  Worker(Agent agent, String queue, @Nullable String nextQueue) {
    this.agent = agent;
    this.queue = queue;
    this.nextQueue = nextQueue;
  }

  /** Works until it is fenced out. If {@code doomed}, it freezes before its first commit. */
  void workUntilFencedOut(boolean doomed) throws InterruptedException {
    Map<String, ?> terms = Map.of("queue", queue, "ttlMs", TTL_MS, "graceMs", GRACE_MS);
    while (attempt(agent.acquire(terms), doomed || random.nextInt(FREEZES_ONE_IN) == 0)) {
      Agent.sleep(50, 300);
    }
  }

  private boolean attempt(Map<String, Object> grant, boolean freeze) throws InterruptedException {
    String task = (String) requireNonNull(grant.get("resource"));
    Map<String, ?> lease = Map.of("resource", task, "token", requireNonNull(grant.get("token")));
    agent.post("renew", lease);
    HttpResponse started = send("write", lease, Map.of("key", "worker", "value", agent.name()));
    // A retry starts the count of attempts again, but the entry's version goes on.
    boolean retried = !Objects.equals(grant.get("attempt"), started.body().get("version"));
    String error = retried ? null : ERRORS.get(grant.get("value"));
    if (error != null) {
      Agent.sleep(500, 1_500);
      send("release", lease, Map.of("reason", error, "coolDownMs", COOL_DOWN_MS));
      return true;
    }
    if (freeze) {
      agent.say("freezes while it works on " + task);
      Thread.sleep(FROZEN_MS);
    } else {
      Agent.sleep(1_500, 3_500);
    }
    return finish(task, lease);
  }

  private boolean finish(String task, Map<String, ?> lease) throws InterruptedException {
    var commit = new HashMap<String, Object>();
    commit.put("changes", List.of(Map.of("key", "result", "value", "Done by " + agent.name())));
    commit.put("then", "finish");
    if (nextQueue != null) {
      String id = task.substring(queue.length() + 1);
      commit.put("submit", Map.of("queue", nextQueue, "tasks", List.of(Map.of("id", id))));
    }
    HttpResponse answer = send("commit", lease, commit);
    if (!answer.ok()) {
      agent.say(
          "commits %s with token %s: %s. A new agent takes its place"
              .formatted(task, lease.get("token"), answer.body().get("code")));
    }
    return answer.ok();
  }

  private HttpResponse send(String route, Map<String, ?> lease, Map<String, ?> fields)
      throws InterruptedException {
    var body = new HashMap<String, Object>(lease);
    body.putAll(fields);
    return agent.post(route, body);
  }
}
