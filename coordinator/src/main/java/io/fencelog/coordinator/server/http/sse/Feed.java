package io.fencelog.coordinator.server.http.sse;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.Position;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.outputs.OutputFollower;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * One topic's subscribers, and the {@link Window} that they share. The topic is followed only while
 * there are subscribers, and its follower never waits for a slow one.
 *
 * @param <T> an event or a write
 */
final class Feed<T extends SpecificRecordBase>
    implements OutputFollower.Projection<T, Window>, AutoCloseable {
  /** Longer than the time between two sweeps, each of which renews the interest in the window. */
  private static final Duration LINGER = Duration.ofSeconds(5);

  private final OutputTopic<T> topic;
  private final long windowBytes;
  private final OutputFollower<T, Window> follower;
  private final Set<Subscriber> subscribers = ConcurrentHashMap.newKeySet();
  private volatile long lastOpenedAt;
  private volatile boolean closed;

  Feed(String name, OutputTopic<T> topic, long windowBytes) {
    this.topic = topic;
    this.windowBytes = windowBytes;
    follower = new OutputFollower<>(name, topic, LINGER, this);
  }

  OutputTopic<T> topic() {
    return topic;
  }

  /** Null until the topic's end has been found. */
  @Nullable Window window() {
    return follower.ifLoaded();
  }

  void join(Subscriber subscriber) {
    lastOpenedAt = subscriber.openedAt();
    subscribers.add(subscriber);
    if (closed) {
      subscriber.end();
    }
    var unused = follower.get().thenRun(subscriber::wake);
  }

  void leave(Subscriber subscriber) {
    subscribers.remove(subscriber);
  }

  void sweep() {
    subscribers.forEach(Subscriber::sweep);
    if (!subscribers.isEmpty()) {
      var unused = follower.get();
    }
  }

  @Override
  public Window load(Tail<T> tail) throws InterruptedException {
    Position last = tail.seekToEnd();
    if (!last.equals(Position.START) || !tail.isTrimmed()) {
      return new Window(last, windowBytes);
    }
    long now = subscribers.stream().mapToLong(Subscriber::openedAt).min().orElse(lastOpenedAt);
    return Window.ofEmptiedTopic(ResumePoint.past(now), windowBytes);
  }

  @Override
  public void apply(Window window, List<T> records) {
    records.forEach(record -> window.add(frame(record)));
    subscribers.forEach(Subscriber::wake);
  }

  @Override
  public void failed() {
    subscribers.forEach(Subscriber::end);
  }

  static String resource(SpecificRecordBase record) {
    return requireNonNullElse((String) record.get("resource"), "");
  }

  Window.Frame frame(T record) {
    Position at = topic.positionOf(record);
    return new Window.Frame(at, resource(record), new ResumePoint(at, null).event(Json.of(record)));
  }

  @Override
  public void close() {
    closed = true;
    follower.close();
    subscribers.forEach(Subscriber::end);
  }
}
