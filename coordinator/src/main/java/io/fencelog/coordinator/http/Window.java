package io.fencelog.coordinator.http;

import io.fencelog.client.Position;
import io.fencelog.coordinator.access.Scope;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The latest records of a topic, ready to send. All live readers share it and have only a place in
 * it, so the memory that they need does not grow with how far they lag. Thread-safe.
 */
final class Window {
  private static final int FRAME_OVERHEAD_BYTES = 256;

  /** Bounds how long one reader keeps the lock while it skips what is not for it. */
  private static final int MAX_FRAMES_A_READ = 4096;

  /**
   * A record as a server-sent event.
   *
   * @param resource empty for a record about none, which only an unlimited scope contains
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

  /**
   * Starts empty.
   *
   * @param floor that of a real record, if the topic has any. A reader that is catching up knows
   *     that it has arrived only by meeting it
   */
  Window(Position floor, long capacityBytes) {
    this.floor = floor;
    this.capacityBytes = capacityBytes;
  }

  synchronized void add(Frame frame) {
    frames.put(frame.position(), frame);
    bytes += frame.weight();
    while (bytes > capacityBytes) {
      Frame oldest = frames.pollFirstEntry().getValue();
      bytes -= oldest.weight();
      floor = oldest.position();
    }
  }

  /** Whether everything that has come after a position is here. */
  synchronized boolean covers(Position after) {
    return after.compareTo(floor) >= 0;
  }

  /** What a reader gets next, or null if that has left the window. */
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
