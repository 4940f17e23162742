package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Follows server-sent events. After a break it resumes where it left off, at the next server if
 * there are several. One thread follows; any thread may close.
 */
public final class EventStream implements AutoCloseable {
  /** The read timeout, which is over twice the interval between the server's heartbeats. */
  private static final Duration SILENCE = Duration.ofSeconds(12);

  /** Takes what the stream delivers, on the following thread. */
  public interface Reader {
    /** Takes a record, and returns whether to go on. */
    boolean record(Map<String, Object> record) throws InterruptedException;

    /** Hears the id at which each connection starts, and returns whether to go on. */
    default boolean opened(String id) {
      return true;
    }

    /**
     * Hears of each failed try, and may throw to end the stream.
     *
     * @param retryAfterMs the pause that the server asked for, or 0
     */
    default void broken(String url, String trouble, long retryAfterMs) {}
  }

  private final HttpApi api;
  private final String target;
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile @Nullable HttpURLConnection connection;
  private @Nullable String lastId;
  private int failures;
  private int hopeless;

  /**
   * Connects to nothing yet.
   *
   * @param route {@code events} or {@code writes}
   * @param lastId the id after which to start, or null to start where the query says
   */
  public EventStream(HttpApi api, String route, Map<String, ?> query, @Nullable String lastId) {
    this.api = api;
    this.target = HttpRequest.target(route, query);
    this.lastId = lastId;
  }

  /**
   * Passes records to the reader until it has had enough, or the stream is closed.
   *
   * @throws HttpFailure if the server refuses the stream, or says that it cannot go on
   */
  public void follow(Reader reader) throws InterruptedException {
    Servers servers = api.servers;
    while (!isClosed()) {
      Server server = servers.current();
      String trouble = "the server ended the stream";
      long askedMs = 0;
      try {
        try {
          if (readOnce(server, reader)) {
            return;
          }
        } catch (IOException e) {
          trouble = server.explain(e);
          askedMs = RetryLater.pauseMs(e);
        }
      } catch (HttpFailure e) {
        if (e.kind() == HttpFailure.Kind.REFUSED || ++hopeless >= servers.size()) {
          throw e;
        }
        trouble = String.valueOf(e.getMessage());
      }
      if (isClosed()) {
        return;
      }
      servers.leave(server);
      reader.broken(server.url, trouble, askedMs);
      if (++failures % servers.size() == 0) {
        hopeless = 0;
        long pauseMs = Math.max(askedMs, ThreadLocalRandom.current().nextLong(500, 1_500));
        var unused = closed.await(pauseMs, MILLISECONDS);
      }
    }
  }

  @Override
  public void close() {
    closed.countDown();
    HttpURLConnection open = connection;
    if (open != null) {
      Server.hangUp(open);
    }
  }

  private boolean isClosed() {
    return closed.getCount() == 0;
  }

  /** Returns whether the reader has had enough. */
  private boolean readOnce(Server server, Reader reader) throws IOException, InterruptedException {
    HttpURLConnection opening = server.open(target, SILENCE);
    opening.setRequestProperty("Accept", "text/event-stream");
    if (lastId != null) {
      opening.setRequestProperty("Last-Event-ID", lastId);
    }
    try {
      int status = opening.getResponseCode();
      api.connected();
      connection = opening;
      if (status != 200
          || !String.valueOf(opening.getContentType()).startsWith("text/event-stream")) {
        server.read(opening, false).orThrow();
        throw server.notFencelog("no stream");
      }
      return readEvents(
          new BufferedReader(new InputStreamReader(opening.getInputStream(), UTF_8)), reader);
    } finally {
      connection = null;
      opening.disconnect();
    }
  }

  private boolean readEvents(BufferedReader lines, Reader reader)
      throws IOException, InterruptedException {
    String id = lastId;
    var data = new StringBuilder();
    boolean error = false;
    boolean first = true;
    for (String line = lines.readLine(); line != null && !isClosed(); line = lines.readLine()) {
      if (line.startsWith("id:")) {
        id = line.substring(3).strip();
      } else if (line.startsWith("event:")) {
        error = line.substring(6).strip().equals("error");
      } else if (line.startsWith("data:")) {
        data.append(line, 5, line.length());
      } else if (line.isEmpty()) {
        // Only a whole event moves the resume point.
        Map<String, Object> record =
            data.isEmpty() ? Map.of() : JsonText.parse(data.toString().getBytes(UTF_8));
        lastId = id;
        data.setLength(0);
        if (error) {
          throw new HttpFailure(record);
        }
        if ((first && !reader.opened(requireNonNullElse(id, "")))
            || (record.containsKey("kind") && !reader.record(record))) {
          return true;
        }
        first = false;
      }
    }
    return false;
  }
}
