package io.fencelog.client;

import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Follows who holds one resource, and some of its entries. It gives the latest state, so changes in
 * quick succession may come as one; to miss none, use a {@link Subscription}. While nothing
 * changes, it adds nothing to the log.
 *
 * <p>Only an exclusive lease on that very name counts as holding it. A shared lease, or a subtree
 * above it, makes nobody its leader.
 *
 * <p>One thread polls; any thread may close.
 */
public final class Observer implements AutoCloseable {
  /** How long to block on the events topic before polling the writes topic again. */
  private static final Duration TURN = Duration.ofMillis(100);

  private final Session session;
  private final String resource;
  private final List<String> keys;
  private final ChangeFeed<Event> events;
  private final @Nullable ChangeFeed<Write> writes;
  private @Nullable Observation last;
  private boolean mayHaveChanged = true;

  Observer(Fencelog fencelog, Session session, String resource, List<String> keys) {
    this.session = session;
    this.resource = resource;
    this.keys = keys;
    Position now = fencelog.position();
    events = new ChangeFeed<>(after -> fencelog.events(after, resource), now);
    writes =
        keys.isEmpty() ? null : new ChangeFeed<>(after -> fencelog.writes(after, resource), now);
  }

  /**
   * Returns the current state on the first call. Later calls wait for a state that differs from the
   * last one returned.
   *
   * @throws UnavailableException in an outage. Nothing is missed if it is called again
   * @throws IllegalStateException if the observer is closed
   */
  public Observation next() throws InterruptedException {
    return poll(Commands.LONGEST).orElseThrow();
  }

  /** As {@link #next}, but empty if nothing changes in time. */
  public Optional<Observation> poll(Duration timeout) throws InterruptedException {
    long start = System.nanoTime();
    long patience = Duration.ofMillis(Commands.millis("the timeout", timeout)).toNanos();
    do {
      if (!mayHaveChanged) {
        awaitChange(Duration.ofNanos(Math.min(patience, TURN.toNanos())));
      }
      if (mayHaveChanged) {
        Observation now = look();
        mayHaveChanged = false;
        if (last == null || !identity(now).equals(identity(last))) {
          last = now;
          return Optional.of(now);
        }
      }
    } while (System.nanoTime() - start < patience);
    return Optional.empty();
  }

  /**
   * Polls the output topics for a sign that the resource has changed. The topics lag behind the
   * log, so they only trigger a fresh read and never supply the state.
   */
  private void awaitChange(Duration timeout) throws InterruptedException {
    List<Write> written = writes == null ? List.of() : writes.poll(Duration.ZERO);
    mayHaveChanged |=
        written.stream()
            .anyMatch(
                write -> resource.equals(write.getResource()) && keys.contains(write.getKey()));
    List<Event> happened = events.poll(written.isEmpty() ? timeout : Duration.ZERO);
    mayHaveChanged |= happened.stream().anyMatch(this::mayChangeHolder);
  }

  private boolean mayChangeHolder(Event event) {
    return resource.equals(event.getResource())
        && event.getKind() != EventKind.REFUSED
        && !Boolean.TRUE.equals(event.getShared());
  }

  private Observation look() throws InterruptedException {
    try {
      Map<String, Entry> entries = new HashMap<>();
      for (String key : keys) {
        session.read(resource, key).ifPresent(entry -> entries.put(key, entry));
      }
      // The holder is read after the entries, so that no entry is from a later lease than the one
      // reported.
      Outcome inspected =
          session.ask(Commands.of(CommandKind.INSPECT, resource), null, Function.identity());
      ResourceStatus status = ResourceStatus.of(inspected);
      boolean own = !Boolean.TRUE.equals(inspected.getShared()) && inspected.getBlockedBy() == null;
      return new Observation(
          own ? status.holder() : Optional.empty(), status.token(), Map.copyOf(entries));
    } catch (UnavailableException e) {
      if (Thread.interrupted()) {
        throw new InterruptedException("interrupted while observing");
      }
      throw e;
    }
  }

  private List<Object> identity(Observation seen) {
    return List.of(
        seen.holder(),
        seen.token(),
        keys.stream()
            .map(key -> Optional.ofNullable(seen.entries().get(key)).map(Entry::version))
            .toList());
  }

  @Override
  public void close() {
    events.close();
    if (writes != null) {
      writes.close();
    }
  }

  /**
   * A subscription that outlives a gap. Retention may have removed every record up to its position,
   * and then all that is left of the topic is new. A fresh read makes up for what was removed.
   */
  private final class ChangeFeed<T> {
    private final Function<Position, Subscription<T>> subscribe;
    private volatile Subscription<T> subscription;
    private boolean closed;

    ChangeFeed(Function<Position, Subscription<T>> subscribe, Position after) {
      this.subscribe = subscribe;
      subscription = subscribe.apply(after);
    }

    List<T> poll(Duration timeout) throws InterruptedException {
      try {
        return subscription.poll(timeout);
      } catch (FencelogException e) {
        if (!String.valueOf(e.getMessage()).contains(Refusals.GAP)) {
          throw e;
        }
        restart();
        mayHaveChanged = true;
        return List.of();
      }
    }

    private synchronized void restart() {
      if (!closed) {
        subscription.close();
        subscription = subscribe.apply(Position.START);
      }
    }

    synchronized void close() {
      closed = true;
      subscription.close();
    }
  }
}
