package io.fencelog.client.internal.http;

import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.Position;
import io.fencelog.client.internal.Commands;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Gives a holder the notice that its lease was revoked or transferred. HTTP has no notices, so this
 * follows the event stream for each lease, at the price of a thread here and a stream at the
 * server. Without it, or if the API key may not read events, the next renewal finds the loss.
 */
final class LeaseWatch implements AutoCloseable {
  private record Held(List<String> resources, long token) {}

  private final HttpApi api;
  private final Consumer<Outcome> notices;
  private final Map<Held, EventStream> streams = new ConcurrentHashMap<>();

  LeaseWatch(HttpApi api, Consumer<Outcome> notices) {
    this.api = api;
    this.notices = notices;
  }

  /** Starts to watch a lease that an answer shows to be held. */
  void answered(Command command, Outcome outcome) {
    boolean granted = outcome.getKind() == OutcomeKind.GRANTED;
    if (outcome.getToken() == null || !(granted || outcome.getKind() == OutcomeKind.RENEWED)) {
      return;
    }
    List<String> resources =
        outcome.getResource() == null
            ? Commands.resources(command)
            : List.of(outcome.getResource());
    var held = new Held(resources, outcome.getToken());
    // A token is the position of its grant. An adopted lease may be old, so it is watched from now.
    String after = granted ? new Position(held.token, Integer.MAX_VALUE).toString() : null;
    var stream = new EventStream(api, "events", Map.of("prefix", sharedPrefix(resources)), after);
    if (streams.putIfAbsent(held, stream) == null) {
      Server.inBackground(() -> follow(held, stream));
    }
  }

  /** Stops watching a lease that is being released. */
  void releasing(Command release) {
    if (release.getToken() != null) {
      EventStream stream =
          streams.remove(new Held(Commands.resources(release), release.getToken()));
      if (stream != null) {
        stream.close();
      }
    }
  }

  @Override
  public void close() {
    streams.values().forEach(EventStream::close);
  }

  private void follow(Held held, EventStream stream) {
    try {
      stream.follow(json -> !announceEnd(held, RecordJson.read(json, new Event())));
      streams.remove(held, stream);
    } catch (HttpFailure | IllegalArgumentException | InterruptedException e) {
      // The entry stays until the release, so that later renewals do not try again.
    }
  }

  /** Returns whether the event ends the lease. */
  private boolean announceEnd(Held held, Event event) {
    if (event.getCause() == null
        || event.getKind() == EventKind.REFUSED
        || !Long.valueOf(held.token).equals(event.getToken())
        || !held.resources.contains(event.getResource())) {
      return false;
    }
    var notice = new Outcome();
    notice.setKind(OutcomeKind.ENDED);
    notice.setResource(event.getResource());
    notice.setToken(held.token);
    notice.setCause(event.getCause());
    notice.setReason(event.getReason());
    notices.accept(notice);
    return true;
  }

  private static String sharedPrefix(List<String> names) {
    String prefix = names.isEmpty() ? "" : names.get(0);
    for (String name : names) {
      while (!name.startsWith(prefix)) {
        prefix = prefix.substring(0, prefix.offsetByCodePoints(prefix.length(), -1));
      }
    }
    return prefix;
  }
}
