package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.fencelog.coordinator.testing.Http;
import io.javalin.config.RoutesConfig;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;

/** Stopping a server that has a request open. */
@Timeout(value = 2, unit = MINUTES)
class HttpServerTest {
  private final CompletableFuture<Void> asked = new CompletableFuture<>();
  private final CompletableFuture<String> decided = new CompletableFuture<>();
  private final Logger root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
  private final ListAppender<ILoggingEvent> logged = new ListAppender<>();
  private Runnable onStop = () -> {};

  private final HttpServer server =
      HttpServer.start(
          Listener.open("127.0.0.1", 0),
          List.of(
              new Routes() {
                @Override
                public void addTo(RoutesConfig routes) {
                  routes.post(
                      "/slow",
                      call ->
                          call.future(
                              () -> {
                                var sent =
                                    decided.thenAccept(
                                        word -> new Json().put("word", word).send(call));
                                asked.complete(null);
                                return sent;
                              }));
                }

                @Override
                public void stop() {
                  onStop.run();
                }
              }));
  private final Http http = new Http(server.url());
  private CompletableFuture<Http.Reply> open;

  @BeforeEach
  void ask() {
    logged.start();
    root.addAppender(logged);
    open = http.postAsync("/slow", "{}");
    asked.join();
  }

  @AfterEach
  void nothingIsCalledAnError() {
    root.detachAppender(logged);
    assertThat(logged.list).noneMatch(event -> event.getLevel().equals(Level.ERROR));
  }

  @Test
  void theOpenRequestIsAnsweredAndANewOneIsSentElsewhere() {
    onStop =
        () -> {
          Http.Reply late = http.post("/slow", "{}");
          assertThat(late.refused(503, "UNAVAILABLE").path("detail").asText()).contains("stopping");
          assertThat(late.headers().firstValue("Retry-After")).hasValue("1");
          decided.completeAsync(() -> "yes");
        };

    server.close();

    assertThat(open.join().ok().path("word").asText()).isEqualTo("yes");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAnswerThatComesAfterTheStopGoesNowhere(boolean refused) {
    server.close();
    if (refused) {
      decided.completeExceptionally(Problem.unavailable("no answer came"));
    } else {
      decided.complete("too late");
    }

    // Jetty closes the connection while it writes this, so the caller may get nothing.
    assertThat(open.handle((reply, hungUp) -> reply == null || reply.status() == 503).join())
        .isTrue();
    assertThat(logged.list)
        .extracting(ILoggingEvent::getFormattedMessage)
        .contains("Requests left unanswered at the stop: 1");
  }
}
