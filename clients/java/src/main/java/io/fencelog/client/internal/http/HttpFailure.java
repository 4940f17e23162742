package io.fencelog.client.internal.http;

import io.fencelog.client.FencelogException;
import java.util.Map;

/** A call failed in a way that a retry will not mend. The kind lets a tool add its own advice. */
public final class HttpFailure extends FencelogException {
  private static final long serialVersionUID = 1;

  /** What went wrong. */
  public enum Kind {
    /** No server has ever accepted a connection, so nothing can have taken effect. */
    UNREACHABLE,
    /** The server's certificate is not trusted, or is for another name. */
    UNTRUSTED,
    /** The URL is https, but the server has no TLS. */
    NO_TLS,
    /** Something answered, but not as a coordinator does. */
    NOT_FENCELOG,
    /** The server refused the request, and {@link HttpFailure#problem} has its answer. */
    REFUSED
  }

  private final Kind kind;
  private final transient Map<String, Object> problem;

  HttpFailure(Kind kind, String message) {
    super(message);
    this.kind = kind;
    this.problem = Map.of();
  }

  HttpFailure(Map<String, Object> problem) {
    super(String.valueOf(problem.getOrDefault("detail", problem.get("code"))));
    this.kind = Kind.REFUSED;
    this.problem = problem;
  }

  public Kind kind() {
    return kind;
  }

  /** The server's problem document. Empty unless the kind is REFUSED. */
  public Map<String, Object> problem() {
    return problem;
  }
}
