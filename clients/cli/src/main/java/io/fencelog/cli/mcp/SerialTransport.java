package io.fencelog.cli.mcp;

import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpServerTransport;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Sends every message from one thread. When two threads send at once, the SDK's transport has one
 * of them spin for 100 ms and then drops its message, which happens on a busy machine.
 */
record SerialTransport(McpServerTransport stdio) implements McpServerTransport {
  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return stdio.sendMessage(message).subscribeOn(Schedulers.single());
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return stdio.unmarshalFrom(data, type);
  }

  @Override
  public Mono<Void> closeGracefully() {
    return stdio.closeGracefully();
  }

  @Override
  public void close() {
    stdio.close();
  }
}
