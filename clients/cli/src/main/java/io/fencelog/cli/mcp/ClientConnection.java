package io.fencelog.cli.mcp;

import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Wraps the SDK's transport to report when the client has disconnected, and to interrupt a call
 * that the client has cancelled. Without these, the server would go on renewing leases that nobody
 * uses.
 */
final class ClientConnection implements McpServerTransportProvider {
  private final McpServerTransportProvider stdio;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final Map<Object, Sinks.Empty<Void>> running = new ConcurrentHashMap<>();

  ClientConnection(McpServerTransportProvider stdio) {
    this.stdio = stdio;
  }

  void awaitEnd() {
    ended.join();
  }

  @Override
  public void setSessionFactory(McpServerSession.Factory factory) {
    stdio.setSessionFactory(
        transport -> new Watched(factory.create(new SerialTransport(transport)), transport));
  }

  @Override
  public Mono<Void> notifyClients(String method, Object params) {
    return stdio.notifyClients(method, params);
  }

  @Override
  public Mono<Void> closeGracefully() {
    return stdio.closeGracefully();
  }

  /**
   * Models often send null for an argument that they mean to leave out. That has to be dropped
   * before the SDK checks the call against the tool's schema.
   */
  private static void dropNulls(@Nullable Object json) {
    if (json instanceof Map<?, ?> fields) {
      fields.values().removeIf(Objects::isNull);
      fields.values().forEach(ClientConnection::dropNulls);
    } else if (json instanceof List<?> items) {
      items.forEach(ClientConnection::dropNulls);
    }
  }

  /**
   * Intercepts messages on their way to the real session. It extends the session's class because
   * the SDK has no interface for it.
   */
  private final class Watched extends McpServerSession {
    private final McpServerSession session;

    Watched(McpServerSession session, McpServerTransport transport) {
      super(
          session.getId(),
          Duration.ofSeconds(10),
          transport,
          r -> Mono.empty(),
          Map.of(),
          Map.of());
      this.session = session;
    }

    @Override
    public Mono<Void> handle(JSONRPCMessage message) {
      if (message instanceof JSONRPCRequest request) {
        if (request.method().equals("tools/call") && request.params() instanceof Map<?, ?> call) {
          dropNulls(call.get("arguments"));
        }
        Sinks.Empty<Void> cancelled = Sinks.empty();
        running.put(request.id(), cancelled);
        return session
            .handle(request)
            .takeUntilOther(cancelled.asMono())
            .doFinally(signal -> running.remove(request.id(), cancelled));
      }
      if (message instanceof JSONRPCNotification notice
          && notice.method().equals("notifications/cancelled")) {
        Object id = notice.params() instanceof Map<?, ?> params ? params.get("requestId") : null;
        Sinks.Empty<Void> cancelled = id == null ? null : running.get(id);
        if (cancelled != null) {
          cancelled.tryEmitEmpty();
        }
        return Mono.empty();
      }
      return session.handle(message);
    }

    @Override
    public void close() {
      session.close();
      ended.complete(null);
    }
  }
}
