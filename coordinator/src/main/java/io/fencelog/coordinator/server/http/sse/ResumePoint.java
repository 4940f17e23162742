package io.fencelog.coordinator.server.http.sse;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.Position;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.http.Problem;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * A reader's place in a stream, which is sent as the event id. It is valid at every instance.
 *
 * @param after the stream continues with the records after this position
 * @param row the last row of the snapshot that was handled, "" if none was yet, or null if no
 *     snapshot is in progress
 */
record ResumePoint(Position after, @Nullable String row) {
  static final String HEADER = "Last-Event-ID";

  /** After everything that the record at a position caused. */
  static Position past(long position) {
    return new Position(position, Integer.MAX_VALUE);
  }

  static ResumePoint parse(String id) {
    String[] parts = id.split("\\.", 2);
    try {
      return new ResumePoint(
          Position.parse(parts[0]),
          parts.length == 1 ? null : new String(Base64.getUrlDecoder().decode(parts[1]), UTF_8));
    } catch (IllegalArgumentException e) {
      throw foreign();
    }
  }

  static Problem foreign() {
    return Problem.invalid(HEADER, HEADER + " must be an id that this stream has sent");
  }

  /** A server-sent event with this point as its id. */
  byte[] event(Json data) {
    return ("id: " + this + "\ndata: " + data + "\n\n").getBytes(UTF_8);
  }

  /** A comment line and an id, which advance a reader's last event id without an event. */
  byte[] mark(String comment) {
    return (": " + comment + "\nid: " + this + "\n\n").getBytes(UTF_8);
  }

  @Override
  public String toString() {
    return row == null
        ? after.toString()
        : after + "." + Base64.getUrlEncoder().withoutPadding().encodeToString(row.getBytes(UTF_8));
  }
}
