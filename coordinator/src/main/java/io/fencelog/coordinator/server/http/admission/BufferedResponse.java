package io.fencelog.coordinator.server.http.admission;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Buffers a route's whole response, so that the route's thread never blocks on a caller that does
 * not read. Jetty's own buffering is not enough, because its last write still blocks.
 */
final class BufferedResponse extends Response.Wrapper {
  private final List<ByteBuffer> parts = new ArrayList<>(1);

  BufferedResponse(Request request, Response response) {
    super(request, response);
  }

  @Override
  public void write(boolean last, @Nullable ByteBuffer bytes, Callback callback) {
    if (bytes != null && bytes.hasRemaining()) {
      parts.add(ByteBuffer.allocate(bytes.remaining()).put(bytes).flip());
    }
    callback.succeeded();
  }

  @Override
  public void reset() {
    super.reset();
    parts.clear();
  }

  void send(Callback callback) {
    if (parts.size() <= 1) {
      getWrapped().write(true, parts.isEmpty() ? BufferUtil.EMPTY_BUFFER : parts.get(0), callback);
    } else {
      getHeaders()
          .put(HttpHeader.CONTENT_LENGTH, parts.stream().mapToLong(ByteBuffer::remaining).sum());
      Content.copy(Content.Source.from(parts.toArray(ByteBuffer[]::new)), getWrapped(), callback);
    }
  }
}
