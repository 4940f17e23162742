package io.fencelog.coordinator.server.http.sse;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.Position;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.Input;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import io.fencelog.coordinator.streams.StateView;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.LongFunction;

/** The events and the writes, as server-sent events. */
public final class StreamRoutes implements Routes {
  private final CommandSender sender;
  private final StateView view;
  private final Feed<Event> events;
  private final Feed<Write> writes;
  private final Backlog backlog;

  public StreamRoutes(
      OutputTopic<Event> events,
      OutputTopic<Write> writes,
      CommandSender sender,
      StateView view,
      Limits limits) {
    this.sender = sender;
    this.view = view;
    this.events = new Feed<>("event-stream", events, limits.windowBytes);
    this.writes = new Feed<>("write-stream", writes, limits.windowBytes);
    backlog = new Backlog(view, limits);
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/v1/events", call -> open(call, events, Input.query(call, "prefix", "from")));
    routes.get(
        "/v1/writes", call -> open(call, writes, Input.query(call, "prefix", "from", "snapshot")));
  }

  /** Sends the heartbeats that are due, and ends the streams of readers who have gone. */
  public void sweep() {
    events.sweep();
    writes.sweep();
  }

  private void open(Context context, Feed<?> feed, Input query) {
    Scope scope = Authenticator.readable(context, query.nameOrEmpty("prefix"));
    LongFunction<CompletableFuture<ResumePoint>> start = start(context, feed, query);
    // The output topics lag behind the replies, so the current position must come from the log.
    CompletableFuture<Long> now = sender.now(CommandSender.TIMEOUT);
    CommandSender.thenAsync(
        context,
        now.thenComposeAsync(start::apply, CommandSender.executor(context)),
        point -> new Subscriber(context, feed, backlog, scope, point, now.join()).open(context));
  }

  /** Where a stream starts, given the log's position. */
  private LongFunction<CompletableFuture<ResumePoint>> start(
      Context context, Feed<?> feed, Input query) {
    String from = query.text("from");
    boolean snapshot = query.flag("snapshot");
    if (from != null && !from.equals("start") && !from.equals("now")) {
      throw Problem.invalid("from", "from must be start or now; to resume, send Last-Event-ID");
    }
    if (snapshot && "start".equals(from)) {
      throw Problem.invalid("snapshot", "give either snapshot=true or from=start");
    }
    Executor executor = CommandSender.executor(context);
    // A browser repeats its original query when it reconnects, so Last-Event-ID takes precedence.
    String id = context.header(ResumePoint.HEADER);
    if (id != null && !id.isEmpty()) {
      ResumePoint point = ResumePoint.parse(id);
      return now -> resume(point, feed, now, executor);
    }
    if (snapshot) {
      return now ->
          StateAtPosition.<ResumePoint>await(
              view, executor, copy -> new ResumePoint(ResumePoint.past(copy.position()), ""));
    }
    return now ->
        completedFuture(
            new ResumePoint("start".equals(from) ? Position.START : ResumePoint.past(now), null));
  }

  private CompletableFuture<ResumePoint> resume(
      ResumePoint point, Feed<?> feed, long now, Executor executor) {
    long position = point.after().position();
    // An id beyond the end of the log must come from another namespace. Accepting it would silently
    // skip every record up to that position.
    if (position > now || (point.row() != null && !feed.equals(writes))) {
      throw ResumePoint.foreign();
    }
    return point.row() == null
        ? completedFuture(point)
        : StateAtPosition.<ResumePoint>await(
            view, executor, copy -> copy.position() >= position ? point : null);
  }

  @Override
  public void stop() {
    events.close();
    writes.close();
    backlog.close();
  }
}
