package io.fencelog.testing;

import static java.util.Objects.requireNonNull;

import io.fencelog.client.Fencelog;
import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.schemas.RuleVersion;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A namespace in memory, for tests. Its clients are real ones and the real rules decide, but there
 * is no Kafka, and time stands still until the test moves it. Thread-safe.
 *
 * <pre>{@code
 * try (var coordinator = new InMemoryCoordinator()) {
 *   Lease lease = coordinator.connect().lease("report").acquire();
 *   coordinator.revoke("report");
 *   assertThrows(LeaseLostException.class, () -> lease.write("status", bytes));
 * }
 * }</pre>
 *
 * <p>When one of these methods returns, every lease is in its new state. Listeners, futures and the
 * interrupt of guarded work follow a moment later on other threads, as they do in production.
 */
public final class InMemoryCoordinator implements AutoCloseable {
  /** The client's default for {@code fencelog.timeout.ms}. */
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final EventLoop loop = new EventLoop();
  private final MemoryNamespace namespace;
  private final Map<Fencelog, MemoryTransport> clients = new ConcurrentHashMap<>();
  private final Fencelog operator;
  private volatile boolean closed;

  /** An empty namespace, with the default limits and the newest rule version. */
  public InMemoryCoordinator() {
    this(RuleVersion.NEWEST);
  }

  private InMemoryCoordinator(RuleVersion version) {
    namespace = new MemoryNamespace(loop, version);
    operator = connect("operator");
  }

  /** An empty namespace at a given rule version. One that 0.1.0 created is at version 1. */
  public static InMemoryCoordinator atRuleVersion(int version) {
    String rule = "the rule version must be from 1 to %s, not %s";
    return new InMemoryCoordinator(
        RuleVersion.of(version)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        rule.formatted(RuleVersion.NEWEST.number(), version))));
  }

  /** A new client, with the empty principal. */
  public Fencelog connect() {
    return connect("");
  }

  /** A new client, whose leases only clients with the same principal may use. */
  public Fencelog connect(String principal) {
    if (closed) {
      throw new IllegalStateException("this InMemoryCoordinator is closed");
    }
    var call = new Call(requireNonNull(principal, "principal"), false, null, TIMEOUT);
    var transport = new MemoryTransport(loop, namespace);
    var client = new Fencelog(transport, loop, call);
    clients.put(client, transport);
    return client;
  }

  /**
   * Lets time pass, at once. Connected clients renew their leases on the way, while waits,
   * cool-downs, maximum holds and the leases of disconnected clients run out.
   */
  public void advance(Duration time) {
    loop.advance(Commands.millis("the time", time));
  }

  /** The namespace's time: that of its creation, plus all that {@link #advance} has added. */
  public Instant now() {
    return Instant.ofEpochMilli(namespace.brokerTime());
  }

  /**
   * Ends a resource's lease now, as an operator does with {@link Fencelog#revoke(String, String)}.
   *
   * @throws io.fencelog.client.RefusedException unless the resource has an exclusive lease
   */
  public void revoke(String resource) {
    try {
      // The wait ignores interrupts, since the loss may interrupt this very thread.
      operator.revokeAsync(resource, "revoked by a test").join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof FencelogException refusal ? refusal : e;
    }
    loop.settle();
  }

  /**
   * Cuts a client off. Its calls throw {@link io.fencelog.client.UnavailableException} and it hears
   * nothing, so as time passes its leases come to be at risk, and then lost.
   */
  public void disconnect(Fencelog client) {
    setConnected(client, false);
  }

  /** Undoes {@link #disconnect}. The client renews at its next try, within a second. */
  public void reconnect(Fencelog client) {
    setConnected(client, true);
  }

  /** Closes every client. */
  @Override
  public void close() {
    closed = true;
    clients.keySet().forEach(Fencelog::close);
  }

  private void setConnected(Fencelog client, boolean connected) {
    MemoryTransport transport = clients.get(requireNonNull(client, "client"));
    if (transport == null) {
      throw new IllegalArgumentException("that client did not come from this InMemoryCoordinator");
    }
    loop.post(() -> transport.setConnected(connected));
    loop.settle();
  }
}
