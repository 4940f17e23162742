package io.fencelog.client.internal.http;

import java.util.Map;

/**
 * A server's decision.
 *
 * @param body the result if it is ok, and otherwise a problem document
 * @param repeat whether the request may have reached a server before
 */
public record HttpResponse(boolean ok, Map<String, Object> body, boolean repeat) {
  /** The body, unless it is a problem, which is thrown as an {@link HttpFailure}. */
  public Map<String, Object> orThrow() {
    if (!ok) {
      throw new HttpFailure(body);
    }
    return body;
  }

  public boolean refused(String code) {
    return !ok && code.equals(body.get("code"));
  }
}
