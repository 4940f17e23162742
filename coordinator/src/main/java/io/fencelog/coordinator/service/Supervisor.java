package io.fencelog.coordinator.service;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.DoNotRestartException;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.metrics.MetricSource;
import io.fencelog.coordinator.metrics.NamespaceGauges;
import io.fencelog.coordinator.server.http.NamespaceStatus;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.api.ApiRoutes;
import io.fencelog.coordinator.streams.CoordinatorHost;
import io.fencelog.coordinator.threads.LogLabel;
import io.fencelog.coordinator.threads.Periodic;
import io.fencelog.schemas.Namespace;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one namespace running in a process, on a thread of its own.
 *
 * <p>If Kafka is down at the start, as after a power cut that took both down, it waits. After any
 * other failure, a namespace that has the process to itself ends it, and leaves the restart to
 * whatever runs the process. One of several is started again here, with exponential backoff. That
 * is as safe as a restart of the process, since a coordinator checks its log at each start. After a
 * {@link DoNotRestartException} it stays stopped.
 */
final class Supervisor implements NamespaceStatus {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
  private static final long SHORTEST_PAUSE_MS = 2_000;
  private static final long LONGEST_PAUSE_MS = 60_000;

  /** A run that lasts this long resets the backoff. */
  private static final Duration STABLE = Duration.ofMinutes(10);

  private final Cluster cluster;
  private final boolean oneOfSeveral;
  private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();
  private final CompletableFuture<Void> answered = new CompletableFuture<>();
  private volatile CompletableFuture<Void> ended = CompletableFuture.completedFuture(null);
  private volatile CompletableFuture<Void> wakeUp = new CompletableFuture<>();
  private volatile boolean stopping;
  private volatile @Nullable NamespaceService running;
  private volatile @Nullable RuntimeException failure;
  private volatile boolean waitingForKafka;

  /**
   * Unlike {@link #failure}, this outlasts the start of a retry, which may be about to fail too.
   */
  private volatile boolean failedSinceLastAnswer;

  // Only the supervising thread uses these.
  private long pauseMs = SHORTEST_PAUSE_MS;
  private @Nullable String lastLogged;

  Supervisor(Cluster cluster, boolean oneOfSeveral) {
    this.cluster = cluster;
    this.oneOfSeveral = oneOfSeveral;
  }

  /** Starts the thread. The future fails if that dies of an error. */
  CompletableFuture<Void> start(
      Supplier<NamespaceService> service,
      CoordinatorHost host,
      String url,
      Consumer<RuntimeException> onFailure) {
    String label = oneOfSeveral ? namespace().name() : null;
    Executor thread = task -> Threads.named("fencelog-supervisor").newThread(task).start();
    ended =
        CompletableFuture.runAsync(
            () -> LogLabel.run(label, () -> supervise(service, host, url, onFailure)), thread);
    return ended.copy();
  }

  private void supervise(
      Supplier<NamespaceService> start,
      CoordinatorHost host,
      String url,
      Consumer<RuntimeException> onFailure) {
    while (!stopping) {
      NamespaceService service;
      try {
        if (firstAttempt.isDone() && !awaitLog(host)) {
          return;
        }
        service = start.get();
      } catch (RuntimeException e) {
        if (Cluster.isOutage(e)) {
          waitingForKafka = true;
          LOG.warn("Waiting for Kafka, and not ready at {}: {}", url, e.getMessage());
        } else {
          fail(e, onFailure);
        }
        firstAttempt.completeExceptionally(e);
        if (!waitingForKafka && !backOff()) {
          return;
        }
        continue;
      }
      run(service, onFailure);
      if (!backOff()) {
        return;
      }
    }
  }

  /** Returns once the service has failed or been told to stop, and is closed. */
  private void run(NamespaceService service, Consumer<RuntimeException> onFailure) {
    long start = System.nanoTime();
    try (service) {
      running = service;
      failure = null;
      waitingForKafka = false;
      firstAttempt.complete(null);
      try {
        if (await(service.ready())) {
          failedSinceLastAnswer = false;
          answered.complete(null);
          if (lastLogged != null) {
            lastLogged = null;
            LOG.info("The namespace is being served again");
          }
          await(service.stopped());
        }
      } catch (RuntimeException e) {
        fail(e, onFailure);
      }
      running = null;
    }
    if (System.nanoTime() - start >= STABLE.toNanos()) {
      pauseMs = SHORTEST_PAUSE_MS;
    }
  }

  private void fail(RuntimeException cause, Consumer<RuntimeException> onFailure) {
    failure = cause;
    failedSinceLastAnswer = true;
    waitingForKafka = false;
    if (oneOfSeveral && cause instanceof DoNotRestartException) {
      LOG.error("The namespace has failed, and will not be tried again: {}", cause.getMessage());
    } else if (oneOfSeveral && !Objects.equals(cause.getMessage(), lastLogged)) {
      lastLogged = cause.getMessage();
      LOG.atError()
          .setCause(cause instanceof OperatorException ? null : cause)
          .log("The namespace has failed, and will be tried again: {}", cause.getMessage());
    }
    onFailure.accept(cause);
  }

  /** Pauses after a failure, and returns whether to try again. */
  private boolean backOff() {
    var pause = new CompletableFuture<Void>().completeOnTimeout(null, pauseMs, MILLISECONDS);
    pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
    return oneOfSeveral && !(failure instanceof DoNotRestartException) && await(pause);
  }

  /**
   * Waits until the log's leader answers, and throws if there is no log. Starting the service would
   * find that out too, but its producers might make a broker create the missing topic.
   */
  private boolean awaitLog(CoordinatorHost host) {
    var found = new CompletableFuture<Void>();
    try (var unused = Periodic.every(Duration.ofSeconds(1), () -> askForLog(host, found))) {
      if (!await(found)) {
        return false;
      }
    }
    if (waitingForKafka) {
      LOG.info("Kafka answers");
    }
    return true;
  }

  private void askForLog(CoordinatorHost host, CompletableFuture<Void> found) {
    try {
      cluster.endOffset(host.admin(), cluster.require(host.admin(), namespace().commands()).name());
      found.complete(null);
    } catch (RuntimeException e) {
      if (!Cluster.isOutage(e)) {
        found.completeExceptionally(e);
      }
    }
  }

  /** Waits for an event, and throws its failure. Returns false if told to stop first. */
  private boolean await(CompletableFuture<Void> event) {
    CompletableFuture<Void> copy = event.copy();
    wakeUp = copy;
    try {
      if (!stopping) {
        copy.join();
      }
      return !stopping;
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  void stop() {
    stopping = true;
    wakeUp.complete(null);
  }

  void awaitStop() {
    ended.exceptionally(error -> null).join();
  }

  Cluster cluster() {
    return cluster;
  }

  /** Completes once the service has started, and fails if the first attempt did. */
  CompletableFuture<Void> firstAttempt() {
    return firstAttempt.copy();
  }

  CompletableFuture<Void> answered() {
    return answered.copy();
  }

  @Nullable NamespaceService running() {
    return running;
  }

  @Override
  public Namespace namespace() {
    return cluster.namespace();
  }

  @Override
  public @Nullable ApiRoutes api() {
    NamespaceService service = running;
    return service == null ? null : service.api();
  }

  @Override
  public boolean isStarting() {
    return !firstAttempt.isDone();
  }

  @Override
  public boolean hasFailed() {
    return failure != null;
  }

  @Override
  public String whyDown(boolean inFull) {
    RuntimeException cause = failure;
    if (stopping) {
      return Problem.STOPPING;
    } else if (waitingForKafka) {
      return "Kafka is out of reach";
    } else if (cause == null) {
      return "its coordinator is starting";
    }
    return inFull
        ? String.valueOf(cause.getMessage())
        : "its coordinator has failed; to see why, ask with a key for it or read the server's log";
  }

  @Override
  public List<MetricSource> metrics() {
    NamespaceService service = running;
    var gauges =
        new NamespaceGauges(namespace(), service != null, failedSinceLastAnswer, waitingForKafka);
    return service == null ? List.of(gauges) : List.of(gauges, service.coordinator().metrics());
  }
}
