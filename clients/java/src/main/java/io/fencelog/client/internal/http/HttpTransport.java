package io.fencelog.client.internal.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Write;
import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.ClientTransport;
import io.fencelog.client.internal.CommandCheck;
import io.fencelog.client.internal.RecordStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Has commands decided through the HTTP API, one request each. The principal is the API key's, so
 * that of a {@link Call} is ignored, and an {@link Answer} has no position.
 *
 * <p>The server keeps a waiter's place and confirms its grant, so an ACQUIRE with a wait is
 * answered only when that wait is over, and never with QUEUED. The wait is a series of short polls,
 * so that no proxy sees a long silence.
 */
public final class HttpTransport implements ClientTransport {
  /** More than any namespace allows. A server would hang up on such a body, and say nothing. */
  private static final long MAX_COMMAND_BYTES = 3 << 20;

  private final HttpApi api;
  private final @Nullable LeaseWatch watch;
  private final UnansweredCommands unanswered = new UnansweredCommands();
  private final CallOrder order = new CallOrder();
  private final List<Consumer<Outcome>> listeners = new CopyOnWriteArrayList<>();

  /** The unanswered acquires, by ticket. */
  private final Map<String, CompletableFuture<Answer>> acquires = new ConcurrentHashMap<>();

  /**
   * Connects to nothing yet. Closing the transport closes the API too.
   *
   * @param watchLeases whether to ask for news of each lease, to hear at once of a revoke or
   *     transfer
   */
  public HttpTransport(HttpApi api, boolean watchLeases) {
    this.api = api;
    this.watch =
        watchLeases
            ? new LeaseWatch(api, notice -> listeners.forEach(each -> each.accept(notice)))
            : null;
  }

  @Override
  public void awaitReady(Duration timeout) throws InterruptedException {
    try {
      HttpResponse response =
          api.call(HttpRequest.get("status", Map.of("resource", "fencelog/ready"), timeout));
      // A key that may not read this name has still been recognised.
      if (!response.refused("FORBIDDEN") && !response.orThrow().containsKey("state")) {
        throw api.servers.current().notFencelog("the answer has no state");
      }
    } catch (HttpFailure e) {
      String message = String.valueOf(e.getMessage());
      throw switch (e.kind()) {
        case UNREACHABLE ->
            new UnavailableException(message + "; check the URL, or start `fencelog dev`");
        case UNTRUSTED ->
            new FencelogException(message + "; for a private CA, set fencelog.ca.file");
        default -> new FencelogException(message);
      };
    }
  }

  @Override
  public CompletableFuture<Answer> send(Command command, Call call) {
    var check = new CommandCheck(command, call);
    if (check.refusal() != null) {
      return CompletableFuture.completedFuture(check.refusal());
    }
    if (check.bytes() > MAX_COMMAND_BYTES) {
      return CompletableFuture.completedFuture(
          Answer.refusal(Code.TOO_LARGE, "the command is too large for an HTTP request"));
    }
    CommandRoute route = CommandRoute.of(command.getKind());
    var requests = new CommandRequests(api, watch, route, command, call);
    CompletableFuture<Answer> answer = requests.answer;
    boolean waits = requireNonNullElse(command.getWaitMs(), 0L) > 0;
    if (waits) {
      unanswered.addWaiter(answer);
    } else {
      unanswered.add(check.bytes(), answer);
    }
    trackTicket(route, command, answer);
    var unusedHangUp = answer.whenComplete((done, error) -> requests.hangUp());
    if (watch != null) {
      watch.sending(command);
    }
    // A waiter must not delay the release that it waits for.
    var unused =
        order
            .enter(command, route, waits ? CompletableFuture.allOf() : answer)
            .whenComplete((turn, earlierError) -> requests.sendFirst());
    return answer;
  }

  @Override
  public void onNotice(Consumer<Outcome> listener) {
    listeners.add(listener);
  }

  @Override
  public boolean awaitRoom(Duration timeout) throws InterruptedException {
    return unanswered.awaitRoom(timeout);
  }

  @Override
  public boolean awaitAnswers(Duration timeout) throws InterruptedException {
    return unanswered.awaitNone(timeout);
  }

  @Override
  public CompletableFuture<Position> position(Call call) {
    return HttpRecordStream.endOfLog(api, call.timeout());
  }

  @Override
  public RecordStream<Write> writes(Position after, String prefix) {
    var stream = new EventStream(api, "writes", Map.of("prefix", prefix), after.toString());
    return new HttpRecordStream<Write>(
        stream, json -> RecordJson.read(json, new Write()), Position::of, after);
  }

  @Override
  public RecordStream<Event> events(Position after, String prefix) {
    var stream = new EventStream(api, "events", Map.of("prefix", prefix), after.toString());
    return new HttpRecordStream<Event>(
        stream, json -> RecordJson.read(json, new Event()), Position::of, after);
  }

  @Override
  public void close() {
    api.close();
  }

  /** Hangs up on an open acquire when its ticket is released, since nobody wants its answer. */
  private void trackTicket(CommandRoute route, Command command, CompletableFuture<Answer> answer) {
    String ticket = command.getTicket();
    if (ticket != null && route == CommandRoute.ACQUIRE) {
      acquires.put(ticket, answer);
      var unused = answer.whenComplete((done, error) -> acquires.remove(ticket, answer));
    } else if (ticket != null && route == CommandRoute.RELEASE) {
      CompletableFuture<Answer> acquire = acquires.get(ticket);
      if (acquire != null) {
        // The caller may hold a lock, so the acquire's dependents must run on another thread.
        Server.inBackground(
            () -> acquire.completeExceptionally(new UnavailableException("it was withdrawn")));
      }
    }
  }
}
