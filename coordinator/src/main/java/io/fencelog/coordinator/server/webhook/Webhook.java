package io.fencelog.coordinator.server.webhook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.Event;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.schemas.Namespace;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Posts {@link Warnings} in order, from its own thread. The processor only offers them to a bounded
 * queue, so a slow or dead receiver loses warnings but never delays a decision. Only the active
 * coordinator produces warnings.
 */
public final class Webhook implements MeterBinder, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Webhook.class);
  private static final int MAX_BATCH = 500;

  /**
   * The webhook's queue size, retries and timeouts.
   *
   * @param firstPause the pause before the second attempt. Each later pause is twice as long
   * @param closing how long queued warnings have to be delivered when the coordinator stops
   */
  public record Patience(
      int queue, int attempts, Duration timeout, Duration firstPause, Duration closing) {
    public static final Patience DEFAULT =
        new Patience(
            10_000, 5, Duration.ofSeconds(5), Duration.ofSeconds(1), Duration.ofSeconds(2));
  }

  private record Failure(String reason, boolean mayPass) {}

  private final Endpoint endpoint;
  private final Namespace namespace;
  private final Patience patience;
  private final Warnings warnings = new Warnings();
  private final BlockingQueue<Event> queue;
  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Thread thread = Threads.named("fencelog-webhook").newThread(this::run);
  private final LongAdder delivered = new LongAdder();
  private final LongAdder failed = new LongAdder();
  private final LongAdder dropped = new LongAdder();
  private volatile boolean closing;

  // Only the posting thread uses these.
  private long missedReported;
  private boolean failing;

  public Webhook(Endpoint endpoint, Namespace namespace, Patience patience) {
    this.endpoint = endpoint;
    this.namespace = namespace;
    this.patience = patience;
    queue = new ArrayBlockingQueue<>(patience.queue());
    thread.start();
  }

  /** For the processing thread, with each event. It never waits. */
  public void offer(Event event) {
    if (!warnings.include(event)) {
      return;
    }
    if (queue.offer(event)) {
      LockSupport.unpark(thread);
    } else {
      dropped.increment();
    }
  }

  private void run() {
    try {
      while (!closing || !queue.isEmpty()) {
        List<Event> batch = new ArrayList<>();
        if (queue.drainTo(batch, MAX_BATCH) > 0) {
          deliver(batch);
        } else if (!closing) {
          LockSupport.park();
        }
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private void deliver(List<Event> batch) throws InterruptedException {
    long missed = failed.sum() + dropped.sum();
    var body =
        new Json()
            .put("namespace", namespace.name())
            .put("missed", missed - missedReported)
            .putAll("events", batch.stream().map(Json::of).toList());
    HttpRequest request =
        endpoint
            .request()
            .header("Content-Type", "application/json")
            .header("User-Agent", "fencelog")
            .POST(BodyPublishers.ofString(body.toString()))
            .build();
    Failure failure = post(request);
    for (int made = 1; failure != null && failure.mayPass() && made < patience.attempts(); made++) {
      Thread.sleep(patience.firstPause().toMillis() << (made - 1));
      failure = post(request);
    }
    if (failure == null && failing) {
      LOG.info("The webhook at {} takes warnings again", endpoint);
    } else if (failure != null && !failing) {
      LOG.warn("The webhook at {} is missing warnings: {}", endpoint, failure.reason());
    }
    failing = failure != null;
    missedReported = failing ? missedReported : missed;
    (failing ? failed : delivered).add(batch.size());
  }

  private @Nullable Failure post(HttpRequest request) throws InterruptedException {
    // The request's own timeout would not cover a body that never ends.
    var response = client.sendAsync(request, BodyHandlers.discarding());
    try {
      int status = response.get(patience.timeout().toMillis(), MILLISECONDS).statusCode();
      return status / 100 == 2
          ? null
          : new Failure("it answered " + status, status >= 500 || status == 408 || status == 429);
    } catch (TimeoutException e) {
      return new Failure("it did not answer in time", true);
    } catch (ExecutionException e) {
      // The exception's message is left out, since it could quote the secret URL or a receiver's
      // echo of it.
      Throwable cause = e.getCause() == null ? e : e.getCause();
      return new Failure("the request failed with " + cause.getClass().getSimpleName(), true);
    } finally {
      response.cancel(true);
    }
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    counter(registry, "delivered", delivered);
    counter(registry, "failed", failed);
    counter(registry, "dropped", dropped);
  }

  private static void counter(MeterRegistry registry, String result, LongAdder count) {
    FunctionCounter.builder("fencelog.webhook.events", count, LongAdder::sum)
        .description("Warnings delivered, given up after retries, or dropped from a full queue")
        .tag("result", result)
        .register(registry);
  }

  @Override
  public void close() {
    closing = true;
    LockSupport.unpark(thread);
    try {
      MILLISECONDS.timedJoin(thread, patience.closing().toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    thread.interrupt();
  }
}
