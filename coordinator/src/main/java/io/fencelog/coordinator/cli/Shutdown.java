package io.fencelog.coordinator.cli;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * Lets a command shut down cleanly on TERM or INT: the JVM's exit waits, for a bounded time, until
 * this object is closed. Open it before the resources that need closing, so that it is closed after
 * them.
 */
public final class Shutdown implements AutoCloseable {
  private static final int PATIENCE_SECONDS = 30;

  private final CompletableFuture<Void> requested = new CompletableFuture<>();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  public Shutdown() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::hook, "fencelog-shutdown"));
  }

  private void hook() {
    requested.complete(null);
    if (!closed.completeOnTimeout(false, PATIENCE_SECONDS, SECONDS).join()) {
      System.err.println("fencelog: gave up waiting for a clean shutdown");
    }
  }

  /** Waits for an event, and throws its failure. Returns false if a signal came first. */
  public boolean await(CompletableFuture<?> event) {
    try {
      CompletableFuture.anyOf(event, requested).join();
      return !requested.isDone();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  @Override
  public void close() {
    closed.complete(true);
  }
}
