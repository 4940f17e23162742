package io.fencelog.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import java.io.ByteArrayOutputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class ClientConnectionTest {
  @Test
  void messagesFromManyThreadsReachTheSdkOnOne() throws Exception {
    var out = new ByteArrayOutputStream();
    var opened = new CompletableFuture<McpServerTransport>();
    Set<Thread> senders = ConcurrentHashMap.newKeySet();
    try (var client = new PipedOutputStream()) {
      var json = new JacksonMcpJsonMapper(new ObjectMapper());
      new ClientConnection(
              new StdioServerTransportProvider(json, new PipedInputStream(client), out))
          .setSessionFactory(
              transport -> {
                opened.complete(transport);
                return new McpServerSession(
                    "id", Duration.ofMinutes(1), transport, r -> Mono.empty(), Map.of(), Map.of());
              });
      var message = new JSONRPCNotification("2.0", "news", null);
      // The first may be sent by the thread that makes the transport ready.
      opened.join().sendMessage(message).block();

      for (int i = 0; i < 20; i++) {
        Mono<Void> send =
            opened
                .join()
                .sendMessage(message)
                .doOnSuccess(sent -> senders.add(Thread.currentThread()));
        new Thread(send::block).start();
      }

      await().atMost(1, MINUTES).until(() -> out.toString(UTF_8).lines().count() == 21);
      assertThat(senders).hasSize(1);
    }
  }
}
