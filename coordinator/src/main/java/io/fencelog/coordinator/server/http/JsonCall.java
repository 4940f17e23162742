package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.coordinator.server.http.admission.Permit;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** One authenticated request to one of the {@link JsonRoutes}, and the way to answer it. */
public final class JsonCall {
  private static final Pattern WAIT =
      Pattern.compile("(?i)(?:^|,)\\s*wait\\s*=\\s*\"?([0-9]{1,6})\"?\\s*(?:$|[,;])");

  public final Request request;
  public final Response response;
  public final Authorizer authorizer;
  public final Permit permit;

  private final Callback done;
  private final Consumer<Throwable> onFailure;

  JsonCall(
      Request request,
      Response response,
      Callback done,
      Authorizer authorizer,
      Consumer<Throwable> onFailure) {
    this.request = request;
    this.response = response;
    this.done = done;
    this.authorizer = authorizer;
    this.onFailure = onFailure;
    permit = (Permit) requireNonNull(request.getAttribute(Permit.ATTRIBUTE));
  }

  /** The query, which may have these parameters and no others. */
  public Input query(List<String> known) {
    return Input.query(requireNonNullElse(request.getHttpURI().getQuery(), ""), known);
  }

  /**
   * The body, which may have these fields and no others. {@code RequestPipeline} has read it
   * already.
   */
  public Input body(List<String> known) {
    query(List.of());
    ByteBuffer bytes = request.read().getByteBuffer();
    return JsonBody.read(
        new ByteArrayInputStream(
            bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining()),
        known);
  }

  /**
   * The milliseconds within which the caller wants an answer, by RFC 7240, or -1 if it does not
   * say.
   */
  public long preferredWaitMs() {
    for (String preference : request.getHeaders().getValuesList("Prefer")) {
      Matcher wait = WAIT.matcher(preference);
      if (wait.find()) {
        return Long.parseLong(wait.group(1)) * 1_000;
      }
    }
    return -1;
  }

  /**
   * Runs the rest of the route once a future is done, or answers with its failure. That happens on
   * the lane's threads, because replies arrive on the deciding thread or the transport's.
   */
  public <T> void then(CompletableFuture<T> future, Consumer<T> rest) {
    var unused =
        future.whenCompleteAsync(
            (value, failure) -> {
              try {
                if (failure == null) {
                  rest.accept(value);
                } else {
                  onFailure.accept(failure);
                }
              } catch (RuntimeException e) {
                onFailure.accept(e);
              }
            },
            permit.executor);
  }

  public void send(int status, Json body) {
    response.setStatus(status);
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, "application/json");
    response.write(true, ByteBuffer.wrap(body.line()), done);
  }
}
