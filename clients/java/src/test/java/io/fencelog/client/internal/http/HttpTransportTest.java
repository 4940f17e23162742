package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.TicketLostException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The transport against servers whose every answer the test gives. The tests that wait for one of
 * its timeouts run side by side.
 */
@Timeout(value = 2, unit = MINUTES)
class HttpTransportTest {
  private static final Call CALL = new Call("", false, null, Duration.ofMinutes(2));

  @AutoClose private final Scripted first = new Scripted();
  @AutoClose private final Scripted second = new Scripted();
  @AutoClose private final HttpTransport alone = transport(first.url());
  @AutoClose private final HttpTransport pair = transport(first.url() + "," + second.url());

  private static HttpTransport transport(String urls) {
    return new HttpTransport(new HttpApi(new Servers(urls, "k", null), CALL.timeout()), false);
  }

  private static Command delete(String resource) {
    return Commands.byToken(CommandKind.DELETE, resource, 7);
  }

  @Test
  @Execution(CONCURRENT)
  void aRetryWaitsAsAskedAndCarriesTheSameKey() throws Exception {
    var answer = alone.send(delete("r"), CALL);
    HttpExchange refused = first.next();
    long start = System.nanoTime();
    refused.getResponseHeaders().add("Retry-After", "1");
    answer(refused, 429, "{'code':'TOO_MANY_REQUESTS'}");

    HttpExchange retry = first.next();
    assertThat(Duration.ofNanos(System.nanoTime() - start))
        .isGreaterThanOrEqualTo(Duration.ofSeconds(1));
    assertThat(key(retry)).isNotEmpty().isEqualTo(key(refused));
    answer(retry, 200, "{'version':3}");
    assertThat(answer.get().outcome().getVersion()).isEqualTo(3);
    assertThat(answer.get().repeat()).isTrue();
  }

  @Test
  void aRenewalDoesNotWaitAsAsked() throws Exception {
    var answer = alone.send(Commands.byToken(CommandKind.RENEW, "r", 7), CALL);
    HttpExchange refused = first.next();
    refused.getResponseHeaders().add("Retry-After", "3600");
    answer(refused, 503, "{}");
    answer(first.next(), 200, "{'token':7,'remainingMs':1000}");
    assertThat(answer.get().outcome().getKind()).isEqualTo(OutcomeKind.RENEWED);
  }

  @Test
  void aWaitIsASeriesOfShortPollsUnderOneTicket() throws Exception {
    Command acquire = Commands.byTicket(CommandKind.ACQUIRE, "r", "t");
    acquire.setWaitMs(60_000L);
    var answer = alone.send(acquire, CALL.withKey("mine"));
    HttpExchange poll = first.next();
    assertThat(poll.getRequestHeaders().getFirst("Prefer")).isEqualTo("wait=2");
    answer(poll, 202, "{'pending':true}");

    HttpExchange next = first.next();
    assertThat(JsonText.parse(next.getRequestBody().readAllBytes())).containsEntry("ticket", "t");
    assertThat(key(next)).isNotEqualTo("mine");
    answer(next, 200, "{'token':7,'remainingMs':1000}");
    assertThat(answer.get().outcome().getToken()).isEqualTo(7);
  }

  @Test
  void callsMoveFromAStandbyToTheActiveInstance() throws Exception {
    var servers = new Servers(first.url() + "," + second.url(), "", null);
    try (var transport = new HttpTransport(new HttpApi(servers, CALL.timeout()), false)) {
      var unused = transport.send(delete("r"), CALL);
      HttpExchange call = first.next();
      call.getResponseHeaders().add(HttpApi.ROLE_HEADER, "standby");
      answer(call, 200, "{'version':1}");
      HttpExchange search = second.next();
      search.getResponseHeaders().add(HttpApi.ROLE_HEADER, "active");
      answer(search, 200, "ok");
      while (!servers.url().equals(second.url())) {
        Thread.sleep(5);
      }
      assertThat(search.getRequestURI()).hasPath("/healthz");
    }
  }

  @Test
  void aHolderIsToldOfALossByTheServerOrByItsOwnRevoke() throws Exception {
    try (var watching =
        new HttpTransport(new HttpApi(new Servers(first.url(), "", null), CALL.timeout()), true)) {
      var notices = new LinkedBlockingQueue<Outcome>();
      watching.onNotice(notices::add);
      var unused = watching.send(Commands.byToken(CommandKind.RENEW, "r", 7), CALL);
      answer(first.next(), 200, "{'token':7,'remainingMs':600000}");
      HttpExchange poll = first.next();
      assertThat(poll.getRequestBody()).asString(UTF_8).contains("\"token\":7");
      answer(poll, 200, "{'losses':[{'resource':'r','token':7,'cause':'TRANSFERRED'}]}");
      assertThat(notices.take().getCause()).isEqualTo(Cause.TRANSFERRED);

      var revoked = watching.send(Commands.of(CommandKind.REVOKE, "other"), CALL);
      answer(first.next(), 200, "{'token':9}");
      revoked.get();
      assertThat(notices).extracting(Outcome::getToken).containsExactly(9L);
    }
  }

  @Test
  void laterCallsStayWithTheServerThatWorked() throws Exception {
    var answer = pair.send(delete("r"), CALL);
    HttpExchange refused = first.next();
    refused.getResponseHeaders().add("Retry-After", "3600");
    answer(refused, 503, "{}");
    HttpExchange moved = second.next();
    assertThat(key(moved)).isEqualTo(key(refused));
    answer(moved, 200, "{'version':1}");
    answer.get();

    var later = pair.send(delete("r"), CALL);
    answer(second.next(), 200, "{'version':2}");
    assertThat(later.get().outcome().getVersion()).isEqualTo(2);
  }

  @Test
  @Execution(CONCURRENT)
  void aSecondGrantFromAServerThatWasLeftIsReleased() throws Exception {
    Command acquire = Commands.byTicket(CommandKind.ACQUIRE, "r", "t");
    var answer = pair.send(acquire, CALL);
    HttpExchange silent = first.next();
    assertThat(silent.getRequestHeaders().getFirst("Prefer")).startsWith("wait=");
    answer(second.next(), 200, "{'resource':'r','token':7}");
    assertThat(answer.get().outcome().getToken()).isEqualTo(7);

    answer(silent, 200, "{'resource':'r','token':9,'ticket':'t+1'}");
    HttpExchange release = second.next();
    assertThat(release.getRequestURI()).hasPath("/v1/release");
    assertThat(body(release)).isEqualTo(Map.of("resource", "r", "token", 9L));
  }

  @Test
  @Execution(CONCURRENT)
  void aLateGrantIsKeptIfAnotherServerHasOnlyEndedAPoll() throws Exception {
    var answer = pair.send(Commands.byTicket(CommandKind.ACQUIRE, "r", "t"), CALL);
    HttpExchange silent = first.next();
    answer(second.next(), 202, "{'pending':true}");
    answer(second.next(), 200, "{'resource':'r','token':7}");
    answer.get();

    answer(silent, 200, "{'resource':'r','token':7}");
    assertThat(second.requests.poll(500, MILLISECONDS)).isNull();
  }

  @Test
  @Execution(CONCURRENT)
  void aPollThatIsSilentlyDroppedIsSentAgain() throws Exception {
    var answer = startAWait();
    HttpExchange poll = first.next();
    poll.getResponseHeaders().add(HttpApi.ROLE_HEADER, "active");
    answer(poll, 202, "{'pending':true}");

    first.next();
    answer(first.next(), 200, "{'resource':'r','token':7}");
    assertThat(answer.get().outcome().getToken()).isEqualTo(7);
  }

  private CompletableFuture<Answer> startAWait() {
    Command acquire = Commands.byTicket(CommandKind.ACQUIRE, "r", "t");
    acquire.setWaitMs(600_000L);
    return alone.send(acquire, new Call("", false, null, Duration.ofMinutes(10)));
  }

  @Test
  @Execution(CONCURRENT)
  void aFirstPollThatIsSilentlyDroppedIsSentAgainOnceTheServerNamesItsRole() throws Exception {
    var answer = startAWait();
    first.next();
    HttpExchange health = first.next();
    assertThat(health.getRequestURI()).hasPath("/healthz");
    health.getResponseHeaders().add(HttpApi.ROLE_HEADER, "active");
    answer(health, 200, "ok");

    answer(first.next(), 200, "{'resource':'r','token':7}");
    assertThat(answer.get().outcome().getToken()).isEqualTo(7);
  }

  @Test
  @Execution(CONCURRENT)
  void aWaitAtAServerThatNamesNoRoleIsLeftOpen() throws Exception {
    var answer = startAWait();
    HttpExchange wait = first.next();
    answer(first.next(), 200, "ok");
    assertThat(first.requests.poll(500, MILLISECONDS)).isNull();

    answer(wait, 200, "{'resource':'r','token':7}");
    assertThat(answer.get().outcome().getToken()).isEqualTo(7);
  }

  @Test
  void aGrantThatExpiredBetweenTwoPollsCallsForANewTicket() throws Exception {
    var answer = startAWait();
    answer(first.next(), 202, "{'pending':true}");
    answer(first.next(), 409, "{'code':'LEASE_ENDED','cause':'EXPIRED'}");
    assertThatThrownBy(answer::get).hasCauseInstanceOf(TicketLostException.class);
  }

  @Test
  void thePollForLossesLeavesADeadServer() throws Exception {
    var servers = new Servers(first.url() + "," + second.url(), "", null);
    try (var watching = new HttpTransport(new HttpApi(servers, CALL.timeout()), true)) {
      var unused = watching.send(Commands.byToken(CommandKind.RENEW, "r", 7), CALL);
      answer(first.next(), 200, "{'token':7,'remainingMs':600000}");
      first.next();
      first.close();
      assertThat(second.next().getRequestURI()).hasPath("/v1/losses");
    }
  }

  @Test
  void aReleaseFollowsAnOpenWriteButARenewalDoesNot() throws Exception {
    var unusedDelete = alone.send(delete("r"), CALL);
    HttpExchange open = first.next();
    var unusedRelease = alone.send(Commands.byToken(CommandKind.RELEASE, "r", 7), CALL);
    var renewal = alone.send(Commands.byToken(CommandKind.RENEW, "r", 7), CALL);

    HttpExchange next = first.next();
    assertThat(next.getRequestURI()).hasPath("/v1/renew");
    answer(next, 200, "{'token':7}");
    renewal.get();
    assertThat(first.requests).isEmpty();
    answer(open, 200, "{'version':1}");
    assertThat(first.next().getRequestURI()).hasPath("/v1/release");
  }

  @Test
  void theReleaseOfASubtreeFollowsTheWritesInsideItWhichRunSideBySide() throws Exception {
    var unusedOne = alone.send(delete("src/a"), CALL);
    var unusedOther = alone.send(delete("src/lib/b"), CALL);
    HttpExchange one = first.next();
    HttpExchange other = first.next();
    var unusedRelease = alone.send(Commands.byToken(CommandKind.RELEASE, "src", 7), CALL);

    answer(one, 200, "{'version':1}");
    assertThat(first.requests.poll(200, MILLISECONDS)).isNull();
    answer(other, 200, "{'version':1}");
    assertThat(first.next().getRequestURI()).hasPath("/v1/release");
  }

  @Test
  void closingFailsEveryCommandInLine() {
    var answers = IntStream.range(0, 3_000).mapToObj(i -> alone.send(delete("r"), CALL)).toList();
    alone.close();
    assertThat(answers)
        .allSatisfy(
            each -> assertThatThrownBy(each::get).hasCauseInstanceOf(UnavailableException.class));
  }

  @ParameterizedTest
  @ValueSource(strings = {"<html>", "{}", "{'version':'1'}", "{'version':1.5}"})
  void anAnswerThatIsNotFencelogsIsNamed(String body) throws Exception {
    var answer = alone.send(delete("r"), CALL);
    answer(first.next(), 200, body);
    assertThatThrownBy(answer::get).hasMessageContaining("does not answer as Fencelog does");
  }

  @Test
  void aNewerServersFieldsAndCodesAreTolerated() throws Exception {
    var answer = alone.send(delete("r"), CALL);
    answer(first.next(), 409, "{'code':'NEWER','detail':'why','newer':[{}]}");
    assertThat(answer.get().refused(Code.UNKNOWN)).isTrue();
    assertThat(answer.get().outcome().getMessage()).isEqualTo("why");
  }

  @Test
  void everySymbolOfEveryAnswerCanBeRead() {
    for (SpecificRecordBase record : List.of(new Outcome(), new Event(), new Write())) {
      for (Schema.Field field : record.getSchema().getFields()) {
        Schema type = RecordJson.type(field);
        if (type.getType() == Schema.Type.ENUM) {
          for (String symbol : type.getEnumSymbols()) {
            assertThat(RecordJson.read(Map.of(field.name(), symbol), record).get(field.pos()))
                .hasToString(symbol);
          }
        }
      }
    }
  }

  private static String key(HttpExchange request) {
    return request.getRequestHeaders().getFirst("Idempotency-Key");
  }

  private static Map<String, Object> body(HttpExchange request) throws IOException {
    return JsonText.parse(request.getRequestBody().readAllBytes());
  }

  private static void answer(HttpExchange request, int status, String body) throws IOException {
    byte[] bytes = body.replace('\'', '"').getBytes(UTF_8);
    try (request) {
      request.sendResponseHeaders(status, bytes.length);
      request.getResponseBody().write(bytes);
    }
  }

  /** A server that leaves each request open for the test to answer. */
  private static final class Scripted implements AutoCloseable {
    final BlockingQueue<HttpExchange> requests = new LinkedBlockingQueue<>();
    private final HttpServer server;

    Scripted() {
      try {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      server.createContext("/", requests::add);
      server.start();
    }

    String url() {
      return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    HttpExchange next() throws InterruptedException {
      return requests.take();
    }

    @Override
    public void close() {
      server.stop(0);
    }
  }
}
