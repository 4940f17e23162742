package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.coordinator.server.http.limits.Shed;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import java.nio.ByteBuffer;
import java.util.regex.Pattern;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** A refusal. Thrown from any route, it is answered as {@code application/problem+json}. */
public final class Problem extends RuntimeException {
  static final String CONTENT_TYPE = "application/problem+json";
  public static final String STOPPING = "this instance is stopping; try another";

  private static final String CHALLENGE = "Bearer realm=\"fencelog\"";
  private static final Pattern REGISTRY = Pattern.compile("(/ns/[^/]+)?/registry(/.*)?");
  private static final long serialVersionUID = 1;

  private final int status;
  private final String code;
  private final transient Json body;
  private @Nullable String field;

  Problem(int status, String code, String detail) {
    super(detail, null, false, false);
    this.status = status;
    this.code = code;
    body =
        new Json()
            .put("status", status)
            .put("title", HttpStatus.forStatus(status).getMessage())
            .put("code", code)
            .put("detail", detail);
  }

  /** Bad input. The field is null if no single field is at fault. */
  public static Problem invalid(@Nullable String field, String detail) {
    return new Problem(400, Code.INVALID.name(), detail).at(field);
  }

  public static Problem forbidden(String detail) {
    return new Problem(403, Code.FORBIDDEN.name(), detail);
  }

  public static Problem unavailable(String detail) {
    return new Problem(503, "UNAVAILABLE", detail);
  }

  static Problem unknownNamespace(String quotedName) {
    return of(
            404,
            "this server has no namespace "
                + quotedName
                + ": check the URL, and the --namespace options of `fencelog serve`")
        .at("namespace");
  }

  public static Problem stopping() {
    return unavailable(STOPPING);
  }

  public static Problem unauthenticated(String detail) {
    return new Problem(401, "UNAUTHENTICATED", detail);
  }

  static Problem tooLarge(@Nullable String field, String detail) {
    return new Problem(413, Code.TOO_LARGE.name(), detail).at(field);
  }

  public static Problem of(Shed shed) {
    String limit = "the limit on " + shed.limit().replace('_', ' ');
    String advice = ", so this request had no effect; try again shortly";
    return shed.ownShare()
        ? new Problem(429, "TOO_MANY_REQUESTS", "this key has used its share of " + limit + advice)
        : unavailable("this server has reached " + limit + advice);
  }

  public static Problem heapShort() {
    return unavailable(
        "this server's heap has no room for more leases or queues, so this attempt was not sent;"
            + " release or purge some, or have its operator give it a larger heap");
  }

  /** The problem for a request that Jetty or Javalin refused before any route saw it. */
  static Problem of(int status, String detail) {
    String code =
        switch (status) {
          case 404 -> "UNKNOWN_ROUTE";
          case 413, 414, 431 -> Code.TOO_LARGE.name();
          default -> status < 500 ? Code.INVALID.name() : "UNAVAILABLE";
        };
    return new Problem(status, code, detail);
  }

  /** The problem for a command that the rules refused. */
  static Problem of(Command command, Outcome refusal) {
    Code code = requireNonNullElse(refusal.getCode(), Code.UNKNOWN);
    String detail = Refusals.explain(command, refusal);
    int status =
        switch (code) {
          case HELD,
              FINISHED,
              QUEUE_FULL,
              STALE_TOKEN,
              UNKNOWN_TOKEN,
              UNKNOWN_TICKET,
              LEASE_ENDED,
              VERSION_CONFLICT,
              REQUEST_ID_REUSED ->
              409;
          case FORBIDDEN -> 403;
          case NOT_FOUND -> 404;
          case TOO_LARGE -> 413;
          case INVALID -> 400;
          // The server wrote the record, so none of these is the caller's fault.
          case UNKNOWN, TRY_AGAIN, MALFORMED, UNKNOWN_SCHEMA, SCHEMA_REFUSED -> 503;
        };
    if (status == 503) {
      return unavailable(detail);
    }
    var problem = new Problem(status, code.name(), detail);
    problem.body.putAll(CommandRoute.refusal(refusal));
    // When the rules refuse a field, their message starts with the field's name.
    String first = detail.split(" ", 2)[0];
    return problem.at(refusal.getMessage() != null && command.hasField(first) ? first : null);
  }

  /** This problem with a field of a nested object, as one with the field's whole path. */
  public Problem within(String path) {
    String detail = String.valueOf(getMessage());
    boolean startsWithField = field != null && detail.startsWith(field);
    return new Problem(status, code, path + (startsWithField ? "." : ": ") + detail)
        .at(field == null ? path : path + "." + field);
  }

  private Problem at(@Nullable String field) {
    this.field = field;
    body.put("field", field);
    return this;
  }

  public Json body() {
    return body;
  }

  void send(Context context) {
    if (status == 401) {
      context.header("WWW-Authenticate", CHALLENGE);
    } else if (isTransient()) {
      context.header("Retry-After", "1");
    }
    context.status(status).contentType(CONTENT_TYPE).result(line(context.path()));
  }

  /** Answers a request that has not reached Javalin. */
  public void send(Response response, Callback callback) {
    response.setStatus(status);
    response.getHeaders().put("Content-Type", CONTENT_TYPE);
    if (status == 401) {
      response.getHeaders().put("WWW-Authenticate", CHALLENGE);
    } else if (isTransient()) {
      response.getHeaders().put("Retry-After", "1");
    }
    response.write(
        true, ByteBuffer.wrap(line(response.getRequest().getHttpURI().getPath())), callback);
  }

  /** Under the schema registry's path, adds the two fields that Confluent's clients read. */
  private byte[] line(@Nullable String path) {
    if (path != null && REGISTRY.matcher(path).matches()) {
      body.put("error_code", status * 100 + (status == 401 || status == 403 ? 1 : 0));
      body.put("message", getMessage());
    }
    return body.line();
  }

  private boolean isTransient() {
    return status == 429 || status == 503;
  }
}
