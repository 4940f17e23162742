package io.fencelog.coordinator.server.http.admission;

import java.nio.ByteBuffer;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;

/** A request whose whole body is in memory. It drops the body once that has been read. */
final class BufferedRequest extends Request.Wrapper {
  private Content.Chunk unread;

  BufferedRequest(Request request, ByteBuffer body) {
    super(request);
    unread = Content.Chunk.from(body, true);
  }

  @Override
  public Content.Chunk read() {
    Content.Chunk chunk = unread;
    unread = Content.Chunk.EOF;
    return chunk;
  }

  @Override
  public void demand(Runnable onContent) {
    getComponents().getExecutor().execute(onContent);
  }

  @Override
  public boolean consumeAvailable() {
    unread = Content.Chunk.EOF;
    return true;
  }
}
