package io.fencelog.coordinator.dev.swarm;

import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.http.HttpRequest;
import io.fencelog.client.internal.http.HttpResponse;
import java.io.PrintStream;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A named caller of the HTTP API. The swarm does not use the Java client, because that would renew
 * in the background and stop a late write itself, and the server would have nothing to refuse.
 */
record Agent(String name, HttpApi server, PrintStream out) {
  private static final int WAIT_MS = 60_000;

  HttpResponse post(String route, Map<String, ?> fields) throws InterruptedException {
    return server.call(HttpRequest.post(route, fields, null, Call.MAX_TIMEOUT));
  }

  HttpResponse get(String route, Map<String, ?> query) throws InterruptedException {
    return server.call(HttpRequest.get(route, query, Call.MAX_TIMEOUT));
  }

  /** Waits for as long as it takes, and returns the grant. */
  Map<String, Object> acquire(Map<String, ?> terms) throws InterruptedException {
    var fields = new HashMap<String, Object>(terms);
    fields.put("holder", name);
    fields.put("waitMs", WAIT_MS);
    while (true) {
      HttpResponse answer = post("acquire", fields);
      if (answer.ok()) {
        return answer.body();
      }
      sleep(200, 1_500);
    }
  }

  void say(String what) {
    out.printf("%tT  %-14s %s%n", LocalTime.now(ZoneId.systemDefault()), name, what);
  }

  static void sleep(int minMs, int maxMs) throws InterruptedException {
    Thread.sleep(ThreadLocalRandom.current().nextInt(minMs, maxMs));
  }
}
