package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * One call of the HTTP API.
 *
 * @param target the path and query
 * @param body the JSON to post, or null for a GET
 * @param idempotencyKey sent with every try of a POST
 * @param timeout how long to keep trying, including any wait for a lease
 * @param shortPoll whether an acquire's caller asks again after a 202, and withdraws its ticket
 *     itself
 */
public record HttpRequest(
    String target,
    @Nullable String body,
    String idempotencyKey,
    Lane lane,
    Duration timeout,
    boolean shortPoll) {

  /** Each lane has its own threads, so that a flood of other calls cannot delay a renewal. */
  public enum Lane {
    ORDINARY,
    RENEWAL,
    /** An acquire that the server holds open until it is granted or its wait is over. */
    WAIT
  }

  /** A GET of a route such as {@code leases}. Null parameters are left out. */
  public static HttpRequest get(String route, Map<String, ?> query, Duration timeout) {
    return new HttpRequest(target(route, query), null, "", Lane.ORDINARY, timeout, false);
  }

  /** A POST to a route such as {@code write}. Without an idempotency key, it gets a random one. */
  public static HttpRequest post(
      String route, Map<String, ?> body, @Nullable String idempotencyKey, Duration timeout) {
    boolean waits = body.get("waitMs") instanceof Number wait && wait.longValue() > 0;
    return new HttpRequest(
        target(route, Map.of()),
        JsonText.write(body),
        idempotencyKey == null ? UUID.randomUUID().toString() : fitForHeader(idempotencyKey),
        route.equals("renew") ? Lane.RENEWAL : waits ? Lane.WAIT : Lane.ORDINARY,
        timeout,
        false);
  }

  HttpRequest inShortPolls() {
    return new HttpRequest(target, body, idempotencyKey, lane, timeout, isAcquire());
  }

  boolean isAcquire() {
    return target.equals("/v1/acquire");
  }

  static String target(String route, Map<String, ?> query) {
    var target = new StringJoiner("&", "?", "").setEmptyValue("");
    query.forEach(
        (name, value) -> {
          if (value != null) {
            target.add(name + "=" + URLEncoder.encode(value.toString(), UTF_8));
          }
        });
    return "/v1/" + route + target;
  }

  /** A header carries only printable ASCII, and loses outer spaces, so other keys are hashed. */
  private static String fitForHeader(String key) {
    if (key.matches("[ -~]*") && key.equals(key.strip())) {
      return key;
    }
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(key.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }
}
