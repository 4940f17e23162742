package io.fencelog.coordinator.server.http.sse;

import io.fencelog.client.Position;
import io.fencelog.coordinator.server.access.Scope;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A bounded buffer of a topic's latest records, encoded and ready to send. All live readers share
 * it and keep only a position in it, so a reader that lags needs no extra memory. Thread-safe.
 */
final class Window {
  private static final int FRAME_OVERHEAD_BYTES = 256;

  /** Bounds how long one reader holds the lock while it skips records outside its scope. */
  private static final int MAX_FRAMES_A_READ = 4096;

  /**
   * A record as a server-sent event.
   *
   * @param resource empty if the record names none, so that only an unrestricted scope gets it
   */
  @SuppressWarnings("ArrayRecordComponent") // Frames are shared, never compared or changed.
  record Frame(Position position, String resource, byte[] event) {
    private long weight() {
      return event.length + 2L * resource.length() + FRAME_OVERHEAD_BYTES;
    }
  }

  private final long capacityBytes;
  private final TreeMap<Position, Frame> frames = new TreeMap<>();
  private Position floor;
  private long bytes;

  /** Whether the window has all that is left of a topic that was emptied. */
  private boolean hasAll;

  /**
   * Starts empty.
   *
   * @param floor the position after which the window starts. It must be that of a real record, if
   *     the topic has any, because a reader that is catching up reaches the window only by reading
   *     that record
   */
  Window(Position floor, long capacityBytes) {
    this.floor = floor;
    this.capacityBytes = capacityBytes;
  }

  /**
   * Starts empty, for a topic whose records have all been removed. Nothing says where they ended,
   * so a reader that resumes from before {@code now} may have missed some, and is not covered.
   */
  static Window ofEmptiedTopic(Position now, long capacityBytes) {
    var window = new Window(now, capacityBytes);
    window.hasAll = true;
    return window;
  }

  synchronized void add(Frame frame) {
    if (hasAll && frame.position().compareTo(floor) < 0) {
      floor = frame.position();
    }
    frames.put(frame.position(), frame);
    bytes += frame.weight();
    while (bytes > capacityBytes) {
      Frame oldest = frames.pollFirstEntry().getValue();
      bytes -= oldest.weight();
      floor = oldest.position();
      hasAll = false;
    }
  }

  /** Whether everything that has come after a position is here. */
  synchronized boolean covers(Position after) {
    return after.compareTo(floor) >= 0 || (hasAll && after.equals(Position.START));
  }

  /** The next chunk for a reader, or null if its next records have already left the window. */
  synchronized @Nullable Chunk read(Position after, Scope scope) {
    if (!covers(after)) {
      return null;
    }
    var chunk = new Chunk(new ResumePoint(after, null));
    Position last = after;
    int seen = 0;
    for (Frame frame : frames.tailMap(after, false).values()) {
      boolean wanted = scope.contains(frame.resource());
      if (++seen > MAX_FRAMES_A_READ || (wanted && !chunk.fits(frame.event()))) {
        break;
      }
      if (wanted) {
        chunk.add(frame.event());
      }
      last = frame.position();
    }
    chunk.moveTo(new ResumePoint(last, null));
    return chunk;
  }
}
