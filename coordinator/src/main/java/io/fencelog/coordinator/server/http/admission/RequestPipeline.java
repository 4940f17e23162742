package io.fencelog.coordinator.server.http.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.coordinator.server.http.JsonBody;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.limits.Budget;
import io.fencelog.coordinator.server.http.limits.Limits;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Scheduler;
import org.jspecify.annotations.Nullable;

/**
 * Takes one request through {@link Admission}: it waits for room in a budget, reads the body, runs
 * the route and sends the response. Routes use blocking I/O, so they are given a body that is
 * already in memory, and a {@link BufferedResponse}. A slow caller therefore holds only its own
 * share of the budget, for a limited time, and never a thread.
 *
 * <p>The steps run one after another, though on different threads.
 */
final class RequestPipeline {
  private final Request request;
  private final Response response;
  private final Callback done;
  private final Lane lane;
  private final Permit permit;
  private final Request.Handler routes;
  private final boolean inline;
  private byte[] body = {};
  private int length;

  /** The largest body, in bytes, that the current claim covers. */
  private long allowed;

  private volatile Scheduler.@Nullable Task deadline;

  RequestPipeline(
      Request request,
      Response response,
      Callback callback,
      Lane lane,
      Permit permit,
      Request.Handler routes,
      boolean inline) {
    this.inline = inline;
    this.request = request;
    this.response = response;
    this.lane = lane;
    this.permit = permit;
    this.routes = routes;
    done =
        Callback.from(
            () -> {
              stopDeadline();
              permit.release();
            },
            callback);
  }

  void start(boolean hasBody) {
    long declared = request.getLength();
    if (!hasBody) {
      claim(0, () -> dispatch(request));
    } else if (declared > JsonBody.MAX_BYTES) {
      refuse(JsonBody.tooLarge(), false);
    } else {
      // Some clients send every body chunked, so a body of unknown length counts as small until it
      // outgrows that claim.
      claim(declared < 0 ? Limits.SMALL_BYTES : declared, this::read);
    }
  }

  private void claim(long bodyBytes, Runnable next) {
    allowed = bodyBytes;
    Budget budget = lane.budget(permit.limits, bodyBytes > Limits.SMALL_BYTES);
    CompletableFuture<Budget.Claim> room =
        budget.claim(permit.principal, lane.countsBytes() ? Limits.ofRequest(bodyBytes) : 1);
    if (room.isDone()) {
      permit.hold(room.join());
      next.run();
      return;
    }
    // Besides evening out bursts, the wait slows down a caller that ignores Retry-After.
    var unused =
        room.orTimeout(permit.limits.queueTimeout.toMillis(), MILLISECONDS)
            .whenCompleteAsync(
                (claim, timeout) -> {
                  permit.hold(claim);
                  if (claim != null) {
                    next.run();
                  } else {
                    boolean withheld =
                        length == 0 && request.getHeaders().contains(HttpHeader.EXPECT);
                    refuse(Problem.of(budget.shed(permit.principal)), !withheld);
                  }
                },
                request.getComponents().getExecutor());
  }

  private void read() {
    while (length <= allowed) {
      Content.Chunk chunk = request.read();
      if (chunk == null) {
        startDeadline();
        request.demand(this::read);
        return;
      }
      if (Content.Chunk.isFailure(chunk)) {
        refuse(JsonBody.cutShort(), false);
        return;
      }
      append(chunk.getByteBuffer());
      chunk.release();
      if (chunk.isLast() && length <= JsonBody.MAX_BYTES) {
        stopDeadline();
        permit.bodyWas(length);
        var whole = new BufferedRequest(request, ByteBuffer.wrap(body, 0, length));
        body = new byte[0];
        dispatch(whole);
        return;
      }
    }
    if (length > JsonBody.MAX_BYTES) {
      refuse(JsonBody.tooLarge(), false);
    } else {
      claim(JsonBody.MAX_BYTES, this::read);
    }
  }

  private void append(ByteBuffer bytes) {
    int needed = length + bytes.remaining();
    if (needed > body.length) {
      long ample = request.getLength() < 0 ? Math.min(2L * needed, allowed) : allowed;
      body = Arrays.copyOf(body, (int) Math.max(needed, ample));
    }
    bytes.get(body, length, bytes.remaining());
    length = needed;
  }

  private void dispatch(Request whole) {
    whole.setAttribute(Permit.ATTRIBUTE, permit);
    if (inline && length <= Limits.SMALL_BYTES) {
      run(whole);
    } else {
      permit.executor.execute(() -> run(whole));
    }
  }

  private void run(Request whole) {
    Response answer = response;
    Callback answered = done;
    // A stream never ends, and does its own writing without blocking.
    if (lane != Lane.STREAM) {
      var buffered = new BufferedResponse(whole, response);
      answer = buffered;
      answered = Callback.from(() -> send(buffered), done::failed);
    }
    try {
      if (!routes.handle(whole, answer, answered)) {
        Response.writeError(whole, response, done, 404);
      }
    } catch (Exception e) {
      done.failed(e);
    }
  }

  private void send(BufferedResponse answer) {
    var sent = new Callback.Completable();
    answer.send(sent);
    if (!sent.isDone()) {
      startDeadline();
    }
    done.completeWith(sent);
  }

  /**
   * Answers in place of the route.
   *
   * @param discardBody whether to read the body to its end. Hanging up on a client that is still
   *     sending can keep it from reading the answer
   */
  private void refuse(Problem problem, boolean discardBody) {
    body = new byte[0];
    permit.release();
    startDeadline();
    if (discardBody) {
      problem.send(
          response, Callback.from(() -> Content.Source.consumeAll(request, done), done::failed));
    } else {
      response.getHeaders().put(HttpHeader.CONNECTION, "close");
      problem.send(response, done);
    }
  }

  /** Starts the transfer timeout. It closes the connection, which fails a pending read or write. */
  private void startDeadline() {
    if (deadline == null) {
      EndPoint socket = request.getConnectionMetaData().getConnection().getEndPoint();
      Scheduler scheduler = request.getComponents().getScheduler();
      deadline = scheduler.schedule(socket::close, permit.limits.transferTimeout);
    }
  }

  private void stopDeadline() {
    Scheduler.Task running = deadline;
    if (running != null) {
      running.cancel();
      deadline = null;
    }
  }
}
