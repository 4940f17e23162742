package io.fencelog.coordinator.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.coordinator.testing.Http;
import java.net.http.HttpResponse.BodySubscribers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Flow;
import java.util.function.Predicate;

/** Reads a stream of server-sent events in the background. */
final class Follower implements Flow.Subscriber<String>, AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  record Event(String id, JsonNode data) {
    String text(String field) {
      return data.path(field).asText();
    }
  }

  private final List<Event> events = new CopyOnWriteArrayList<>();
  private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
  private final CompletableFuture<?> response;
  private volatile int status;
  private volatile String lastId;

  /** Returns once the stream has begun. */
  Follower(Http http, String path) {
    response =
        Http.CLIENT.sendAsync(
            http.request(path).build(),
            head -> {
              status = head.statusCode();
              return BodySubscribers.fromLineSubscriber(this);
            });
    await().atMost(PATIENCE).until(() -> lastId != null || response.isDone());
    assertThat(status).isEqualTo(200);
  }

  String lastId() {
    return lastId;
  }

  /** The events up to the first that matches, once it has come. */
  List<Event> through(Predicate<Event> last) {
    await().atMost(PATIENCE).until(() -> response.isDone() || events.stream().anyMatch(last));
    List<Event> all = List.copyOf(events);
    return all.subList(0, all.indexOf(all.stream().filter(last).findFirst().orElseThrow()) + 1);
  }

  List<Event> throughKey(String key) {
    return through(event -> event.text("key").equals(key));
  }

  void awaitEnd() {
    await().atMost(PATIENCE).until(response::isDone);
  }

  @Override
  public void onSubscribe(Flow.Subscription lines) {
    subscription.complete(lines);
    lines.request(Long.MAX_VALUE);
  }

  @Override
  public void onNext(String line) {
    if (line.startsWith("id: ")) {
      lastId = line.substring(4);
    } else if (line.startsWith("data: ")) {
      events.add(new Event(lastId, Http.parse(line.substring(6))));
    }
  }

  @Override
  public void onError(Throwable failure) {}

  @Override
  public void onComplete() {}

  @Override
  public void close() {
    subscription.join().cancel();
  }
}
