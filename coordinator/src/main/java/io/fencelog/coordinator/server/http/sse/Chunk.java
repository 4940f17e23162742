package io.fencelog.coordinator.server.http.sse;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The events that go to one reader in one write, and the reader's resume point after them. */
final class Chunk {
  static final int MAX_BYTES = 64 << 10;

  private final List<byte[]> events = new ArrayList<>();
  private ResumePoint end;
  private int size;

  Chunk(ResumePoint start) {
    end = start;
  }

  /** Whether an event still fits. A large event gets a chunk of its own, and so is never copied. */
  boolean fits(byte[] event) {
    return size == 0 || size + event.length <= MAX_BYTES;
  }

  void add(byte[] event) {
    events.add(event);
    size += event.length;
  }

  void moveTo(ResumePoint point) {
    end = point;
  }

  ResumePoint end() {
    return end;
  }

  int size() {
    return size;
  }

  ByteBuffer bytes() {
    if (events.size() == 1) {
      return ByteBuffer.wrap(events.get(0));
    }
    ByteBuffer all = ByteBuffer.allocate(size);
    events.forEach(all::put);
    return all.flip();
  }
}
