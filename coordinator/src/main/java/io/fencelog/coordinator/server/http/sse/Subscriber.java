package io.fencelog.coordinator.server.http.sse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.ConnectionProbe;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.server.http.admission.Permit;
import io.javalin.http.Context;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * One open server-sent event stream. It has no thread and no queue: it fetches a chunk only when
 * the socket has accepted the previous one, so a slow reader just falls behind. A reader that
 * accepts nothing for ten seconds is disconnected.
 *
 * <p>Steps run one at a time, on the server's threads or the {@link Backlog}'s.
 */
final class Subscriber {
  private static final long STALL_MS = 10_000;
  private static final long HEARTBEAT = SECONDS.toNanos(5);

  private final Feed<?> feed;
  private final Backlog backlog;
  private final Scope scope;
  private final long openedAt;
  private final String principal;
  private final ConnectionProbe connection;
  private final Response response;
  private final Executor executor;
  private final CompletableFuture<Void> finished = new CompletableFuture<>();

  /** The calls to {@link #wake} that no step has dealt with. Steps run while it is above zero. */
  private final AtomicInteger wakes = new AtomicInteger();

  private volatile ResumePoint point;
  private volatile long sentAt;
  private volatile long servedAt = System.nanoTime();
  private volatile boolean ended;
  private volatile CompletableFuture<Boolean> writing = completedFuture(true);

  Subscriber(
      Context context,
      Feed<?> feed,
      Backlog backlog,
      Scope scope,
      ResumePoint start,
      long openedAt) {
    this.openedAt = openedAt;
    this.feed = feed;
    this.backlog = backlog;
    this.scope = scope;
    point = start;
    principal = Permit.of(context).principal;
    connection = new ConnectionProbe(context);
    executor = CommandSender.executor(context);
    response =
        ServletContextRequest.getServletContextRequest(context.req())
            .getServletChannel()
            .getResponse();
  }

  /** Sends the headers and starts. The future completes when the stream is over. */
  CompletableFuture<Void> open(Context context) {
    context.contentType("text/event-stream").header("Connection", "close");
    // Asks nginx and similar proxies not to buffer the events.
    context.header("X-Accel-Buffering", "no");
    connection.socket().setIdleTimeout(STALL_MS);
    // Send an id at once, so that a reader that is cut off before its first event misses nothing.
    var unused = write(ByteBuffer.wrap(point.mark("start")));
    feed.join(this);
    wake();
    return finished;
  }

  ResumePoint point() {
    return point;
  }

  /** The log's position when the stream was opened. */
  long openedAt() {
    return openedAt;
  }

  String principal() {
    return principal;
  }

  Scope scope() {
    return scope;
  }

  boolean hasEnded() {
    return ended;
  }

  void sweep() {
    // Probe only between writes: reading the socket would reset the idle timeout of a stalled
    // write.
    if (ended || (writing.isDone() && connection.isDead()) || !connection.keyIsValid()) {
      end();
    } else {
      wake();
    }
  }

  /** Schedules a step, because there may be something to send. */
  void wake() {
    if (wakes.getAndIncrement() == 0) {
      executor.execute(this::run);
    }
  }

  private void run() {
    int dealtWith = wakes.get();
    var unused =
        writing
            .thenCompose(sent -> sent && !ended ? step() : completedFuture(false))
            .thenCompose(more -> writing.thenApply(sent -> more))
            .whenComplete(
                (more, failure) -> {
                  if (failure != null) {
                    end();
                  } else if (more || wakes.addAndGet(-dealtWith) > 0) {
                    executor.execute(this::run);
                  }
                });
  }

  /** Starts the next write, if there is any, and says whether more may follow at once. */
  private CompletableFuture<Boolean> step() {
    if (System.nanoTime() - sentAt > HEARTBEAT) {
      return write(ByteBuffer.wrap(point.mark("alive")));
    }
    if (point.row() != null) {
      return backlog.serve(this, feed);
    }
    Window window = feed.window();
    if (window == null) {
      return completedFuture(false);
    }
    Chunk chunk = window.read(point.after(), scope);
    if (chunk == null) {
      return backlog.serve(this, feed);
    }
    if (chunk.size() > Chunk.MAX_BYTES) {
      return backlog.sendLarge(this, chunk);
    }
    return chunk.end().equals(point) ? completedFuture(false) : send(chunk);
  }

  /** Writes a chunk once the previous write is done. The future says whether it succeeded. */
  CompletableFuture<Boolean> send(Chunk chunk) {
    point = chunk.end();
    servedAt = System.nanoTime();
    return chunk.size() == 0 ? completedFuture(!ended) : write(chunk.bytes());
  }

  private synchronized CompletableFuture<Boolean> write(ByteBuffer bytes) {
    if (ended) {
      return completedFuture(false);
    }
    var taken = new CompletableFuture<Boolean>();
    writing = taken;
    sentAt = System.nanoTime();
    response.write(
        false,
        bytes,
        Callback.from(
            () -> taken.complete(true),
            failure -> {
              taken.complete(false);
              executor.execute(this::end);
            }));
    return taken;
  }

  /**
   * Called when the state cannot be read for the snapshot. Each sweep tries again, and the stream
   * ends if that goes on for too long.
   */
  void missedCopy() {
    if (System.nanoTime() - servedAt > StateAtPosition.PATIENCE) {
      end();
    }
  }

  /** Tells the reader why the stream cannot go on, and ends it. */
  void fail(Problem problem) {
    byte[] event = ("event: error\ndata: " + problem.body() + "\n\n").getBytes(UTF_8);
    var unused = write(ByteBuffer.wrap(event)).thenRun(this::end);
  }

  /** Closes the connection. The reader can come back with the last id that it got. */
  void end() {
    synchronized (this) {
      ended = true;
    }
    feed.leave(this);
    connection.socket().close();
    // Jetty may reuse a finished response, so wait for the pending write first.
    var unused = writing.thenRun(() -> finished.complete(null));
  }
}
