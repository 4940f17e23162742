package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Follows server-sent events, and after a break resumes where it left off. */
final class EventStream {
  /** The read timeout, which is several times the interval between the server's heartbeats. */
  private static final Duration SILENCE = Duration.ofSeconds(20);

  private final Api api;
  private final String path;
  private final Consumer<String> notes;
  private @Nullable String lastId;
  private boolean opened;
  private boolean broken;

  /** Makes a stream that tells {@code notes} of each break and recovery. */
  EventStream(Api api, String name, Json query, Consumer<String> notes) {
    this.api = api;
    this.path = "/v1/" + name + query.query();
    this.notes = notes;
  }

  /**
   * Passes records to the reader until it returns false. A broken connection is fatal only if the
   * stream never opened, or if the server reports that it cannot continue. If the server answers
   * the first connection with Retry-After, it is retried until the timeout.
   */
  void follow(Predicate<Json> reader) throws InterruptedException {
    long start = System.nanoTime();
    while (true) {
      String trouble = "the server ended the stream";
      long askedMs = 0;
      try {
        if (readOnce(reader)) {
          return;
        }
      } catch (IOException e) {
        trouble = api.explain(e);
        askedMs = RetryLater.pauseMs(e);
      }
      Duration nextTry = Duration.ofNanos(System.nanoTime() - start).plusMillis(askedMs);
      if (!opened && (askedMs == 0 || nextTry.compareTo(api.timeout()) > 0)) {
        throw new Failure(
            Exit.UNAVAILABLE, "cannot watch " + api.server().url() + " (" + trouble + ")");
      }
      if (!broken) {
        notes.accept(trouble + "; reconnecting");
      }
      broken = true;
      Thread.sleep(Math.max(askedMs, ThreadLocalRandom.current().nextLong(500, 1_500)));
    }
  }

  /** Returns whether the reader has had enough. */
  private boolean readOnce(Predicate<Json> reader) throws IOException {
    HttpURLConnection connection = api.server().open(path, SILENCE);
    connection.setRequestProperty("Accept", "text/event-stream");
    if (lastId != null) {
      connection.setRequestProperty("Last-Event-ID", lastId);
    }
    try {
      if (connection.getResponseCode() != 200
          || !String.valueOf(connection.getContentType()).startsWith("text/event-stream")) {
        api.read(connection, false).orThrow();
        throw new Failure(Exit.FAILED, api.server().url() + " did not answer with a stream");
      }
      if (broken) {
        notes.accept(opened && lastId == null ? "reconnected, perhaps with a gap" : "reconnected");
      }
      opened = true;
      broken = false;
      return readEvents(
          new BufferedReader(new InputStreamReader(connection.getInputStream(), UTF_8)), reader);
    } finally {
      connection.disconnect();
    }
  }

  private boolean readEvents(BufferedReader lines, Predicate<Json> reader) throws IOException {
    String id = lastId;
    var data = new StringBuilder();
    boolean error = false;
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      // A socket read cannot be interrupted, but each heartbeat ends the read, so the flag is
      // checked here regularly.
      if (Thread.currentThread().isInterrupted()) {
        return true;
      }
      if (line.startsWith("id:")) {
        id = line.substring(3).strip();
      } else if (line.startsWith("event:")) {
        error = line.substring(6).strip().equals("error");
      } else if (line.startsWith("data:")) {
        data.append(line, 5, line.length());
      } else if (line.isEmpty()) {
        // Only a whole event moves the resume point.
        Json record = data.isEmpty() ? new Json() : Json.parse(data.toString().getBytes(UTF_8));
        lastId = id;
        data.setLength(0);
        // The server cannot go on from here, so asking again would only bring the same answer.
        if (error) {
          throw Failure.refused(record);
        }
        if (record.text("kind") != null && !reader.test(record)) {
          return true;
        }
      }
    }
    return false;
  }
}
