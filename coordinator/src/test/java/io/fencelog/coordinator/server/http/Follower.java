package io.fencelog.coordinator.server.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.testing.Http;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Reads a stream of server-sent events in the background. */
public final class Follower implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  public record Event(String id, JsonNode data) {
    public String text(String field) {
      return data.path(field).asText();
    }
  }

  private final List<Event> events = new CopyOnWriteArrayList<>();
  private final Stream<String> lines;
  private final CompletableFuture<?> response;
  private volatile String lastId;

  /** Returns once the stream has begun. */
  public Follower(Http http, String path) {
    // Not a line subscriber, whose time is quadratic in the length of a line.
    var head = Http.CLIENT.sendAsync(http.request(path).build(), BodyHandlers.ofLines()).join();
    lines = head.body();
    assertThat(head.statusCode()).as(() -> lines.toList().toString()).isEqualTo(200);
    response =
        CompletableFuture.runAsync(
            () -> lines.forEach(this::take),
            task -> Threads.named("follower").newThread(task).start());
    await().atMost(PATIENCE).until(() -> lastId != null || response.isDone());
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

  public List<Event> throughKey(String key) {
    return through(event -> event.text("key").equals(key));
  }

  void awaitEnd() {
    await().atMost(PATIENCE).until(response::isDone);
  }

  private void take(String line) {
    if (line.startsWith("id: ")) {
      lastId = line.substring(4);
    } else if (line.startsWith("data: ")) {
      events.add(new Event(lastId, Http.parse(line.substring(6))));
    }
  }

  @Override
  public void close() {
    lines.close();
  }
}
