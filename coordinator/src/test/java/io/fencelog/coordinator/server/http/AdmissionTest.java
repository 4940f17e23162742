package io.fencelog.coordinator.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Transport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.api.AcquireRoute;
import io.fencelog.coordinator.server.http.api.CommandRoutes;
import io.fencelog.coordinator.server.http.limits.Budget;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.testing.Http;
import io.javalin.config.RoutesConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The real routes for commands, with a small heap's limits, before a log that the test plays. */
@Timeout(value = 2, unit = MINUTES)
class AdmissionTest {
  private static final long HEAP = 32 << 20;
  private static final Duration NEVER = Duration.ofHours(1);
  private static final String LEASE = "{'resource':'r','token':1}";
  private static final String WRITE = "{'resource':'r','token':1,'value':'%s'}";
  private static final String LARGE = "v".repeat(500_000);

  /** More than the server has threads. */
  private static final int MANY = 100;

  private final Key.Issued greedyKey = Key.issue("greedy", List.of(Verb.values()), List.of(""));
  private final Key.Issued modestKey = Key.issue("modest", List.of(Verb.values()), List.of(""));
  private final List<Command> sent = new CopyOnWriteArrayList<>();
  private final List<RawCall> sockets = new ArrayList<>();
  private final AtomicInteger listing = new AtomicInteger();
  private final AtomicInteger downloads = new AtomicInteger();

  /** Until this completes, only renewals, releases and reads are answered, and lists block. */
  private final CompletableFuture<Void> unblocked = new CompletableFuture<>();

  private final Transport log =
      new Transport() {
        @Override
        public CompletableFuture<Answer> send(Command command, Call call) {
          sent.add(command);
          var outcome = new Outcome();
          outcome.setKind(OutcomeKind.GRANTED);
          outcome.setToken(1L);
          outcome.setRemainingMs(600_000L);
          if (command.getKind() == CommandKind.ACQUIRE_TASK) {
            outcome.setResource("q/1");
            outcome.setAttempt(1);
          }
          if (command.getKind() == CommandKind.READ
              || (command.getQueue() != null && command.getTicket() != null)) {
            outcome.setValue(ByteBuffer.wrap(LARGE.getBytes(UTF_8)));
          }
          var answer = new Answer(outcome, 1, false);
          return switch (command.getKind()) {
            case RENEW, RELEASE, READ -> CompletableFuture.completedFuture(answer);
            default -> unblocked.thenApply(unused -> answer);
          };
        }

        @Override
        public void onNotice(Consumer<Outcome> listener) {}
      };

  private final Keepers keepers = new Keepers(log);
  private @TempDir Path folder;
  private long leaseBytes;
  private Limits limits;
  private HttpServer server;
  private Http greedy;
  private Http modest;

  private void start(boolean keyed) {
    start(keyed, Duration.ofMillis(50), NEVER);
  }

  private void start(boolean keyed, Duration queueTimeout, Duration transferTimeout) {
    Path file = folder.resolve("keys.json");
    KeyFile.edit(file, keys -> keys.addAll(List.of(greedyKey.key(), modestKey.key())));
    limits = new Limits(keyed, HEAP, 1, queueTimeout, transferTimeout);
    var memory =
        new LeaseMemory(HEAP, () -> Optional.of(leaseBytes), (command, principal) -> false);
    memory.refresh();
    var decisions = new CommandSender(log, () -> true);
    server =
        HttpServer.start(
            new Listener("127.0.0.1", 0, keyed ? new Keys(file) : null, null, List.of()),
            limits,
            List.of(
                new AcquireRoute(keepers, decisions, memory),
                new CommandRoutes(decisions, memory),
                this::standIns));
    greedy = new Http(server.url()).with("Authorization", "Bearer " + greedyKey.secret());
    modest = new Http(server.url()).with("Authorization", "Bearer " + modestKey.secret());
  }

  private void standIns(RoutesConfig routes) {
    for (String path : List.of("/v1/leases", "/ui/leases")) {
      routes.get(
          path,
          call -> {
            listing.incrementAndGet();
            unblocked.join();
          });
    }
    routes.get("/v1/events", call -> call.future(unblocked::copy));
    byte[] moreThanASocketTakes = new byte[8 << 20];
    routes.get(
        "/download",
        call -> {
          downloads.incrementAndGet();
          call.result(moreThanASocketTakes);
        });
  }

  @AfterEach
  void stop() throws IOException {
    unblocked.complete(null);
    for (RawCall socket : sockets) {
      socket.close();
    }
    server.close();
    keepers.close();
  }

  /** Sends the start of a request of the greedy key's, and reads nothing. */
  private RawCall begin(String line, String rest) throws IOException {
    String head = "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n";
    sockets.add(new RawCall(server.url(), head.formatted(line, greedyKey.secret()) + rest));
    return sockets.get(sockets.size() - 1);
  }

  private static void until(Callable<Boolean> condition) {
    await().atMost(1, MINUTES).pollInterval(Duration.ofMillis(10)).until(condition);
  }

  private void untilFull(Budget budget, long amount) {
    until(() -> !budget.hasRoom("greedy", amount));
  }

  private void leasesAreKept() {
    modest.post("/v1/renew", LEASE).ok();
    greedy.post("/v1/renew", LEASE).ok();
    greedy.post("/v1/release", LEASE).ok();
  }

  private static void assertShed(Http.Reply reply, boolean ownShare, String limit) {
    var problem =
        ownShare ? reply.refused(429, "TOO_MANY_REQUESTS") : reply.refused(503, "UNAVAILABLE");
    assertThat(problem.path("detail").asText()).contains(limit);
    assertThat(reply.headers().firstValue("Retry-After")).hasValue("1");
  }

  private static CompletableFuture<Http.Reply> chunked(Http http, String path, String body) {
    var bytes = new ByteArrayInputStream(body.getBytes(UTF_8));
    return Http.send(http.request(path).POST(BodyPublishers.ofInputStream(() -> bytes)));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void largeBodiesPastTheLimitAreRefusedAndSmallOnesGetThrough(boolean keyed) {
    start(keyed);
    var open =
        List.of(
            greedy.postAsync("/v1/write", WRITE, LARGE),
            greedy.postAsync("/v1/write", WRITE, LARGE));
    until(() -> sent.size() == 2);

    assertShed(greedy.post("/v1/write", WRITE, LARGE), keyed, "large requests");
    assertShed(chunked(greedy, "/v1/write", Http.json(WRITE, LARGE)).join(), keyed, "large");

    assertThat(sent).hasSize(2);
    var small = chunked(greedy, "/v1/write", Http.json(WRITE, "v"));
    until(() -> sent.size() == 3);
    leasesAreKept();
    var meters = new SimpleMeterRegistry();
    limits.bindTo(meters);
    var shed = meters.get("fencelog.requests.shed").tag("limit", "large_requests");
    assertThat(shed.functionCounter().count()).isEqualTo(2);
    unblocked.complete(null);
    small.join().ok();
    open.forEach(write -> write.join().ok());
  }

  @Test
  void aBurstThatCanBeServedInTimeIsNotRefused() {
    start(true, NEVER, NEVER);
    var open = new ArrayList<CompletableFuture<Http.Reply>>();
    for (int i = 0; i < 5; i++) {
      open.add(greedy.postAsync("/v1/write", WRITE, LARGE));
      open.add(chunked(greedy, "/v1/write", Http.json(WRITE, LARGE)));
    }
    until(() -> !sent.isEmpty());

    unblocked.complete(null);

    open.forEach(write -> write.join().ok());
    assertThat(sent).allMatch(write -> write.getValue().remaining() == LARGE.length());
    until(() -> limits.largeRequests.hasRoom("greedy", HEAP));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void slowBodiesHoldTheirOwnRoomAndNoThread(boolean keyed) throws IOException {
    start(keyed);
    for (int i = 0; i < 2 * MANY; i++) {
      begin("POST /v1/write", "Content-Length: 4000\r\n\r\n{");
    }
    until(() -> !limits.requests.hasRoom(keyed ? "greedy" : "", Limits.ofRequest(4_000)));

    assertShed(greedy.post("/v1/write", WRITE, "v".repeat(4_000)), keyed, "limit on requests");
    leasesAreKept();
    if (keyed) {
      unblocked.complete(null);
      modest.post("/v1/write", WRITE, "v").ok();
    }
  }

  @Test
  void largeBodiesSentAsRenewalsLeaveRoomForRealOnes() throws IOException {
    start(false);
    begin("POST /v1/renew", "Content-Length: 5000000\r\n\r\n{");
    until(() -> !limits.largeRenewals.hasRoom("", HEAP));

    leasesAreKept();
  }

  @Test
  void aCallerThatNeverFinishesLosesItsConnectionAndItsRoom() throws IOException {
    start(true, NEVER, Duration.ofMillis(200));
    RawCall sender = begin("POST /v1/write", "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n");
    begin("GET /download", "\r\n");

    assertThat(sender.response()).isEmpty();
    until(() -> downloads.get() == 1 && limits.requests.hasRoom("greedy", HEAP));
  }

  @Test
  void callersThatDoNotReadHoldNoThread() throws IOException {
    start(true);
    int threads = Math.max(2, Runtime.getRuntime().availableProcessors());
    for (int i = 0; i < threads; i++) {
      begin("GET /download", "\r\n");
    }
    until(() -> downloads.get() == threads);

    // A blocked thread would be freed by the idle timeout, which this must not wait for.
    assertThat(modest.get("/v1/read?resource=r").ok().path("value").asText()).isEqualTo(LARGE);
    assertThat(limits.requests.hasRoom("greedy", HEAP)).isFalse();
  }

  @Test
  void aChunkedBodyEndsAtTheLargestSize() {
    start(true);
    chunked(greedy, "/v1/write", " ".repeat(JsonBody.MAX_BYTES + 1))
        .join()
        .refused(413, "TOO_LARGE");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/v1/leases", "/v1/leases/", "/ui/leases"})
  void listsRunOneAtATimeAndHoldUpNothingElse(String path) throws IOException {
    start(true);
    for (int i = 0; i < MANY; i++) {
      begin("GET " + path, "\r\n");
    }
    untilFull(limits.lists, 1);

    assertShed(greedy.get(path), true, "lists");
    leasesAreKept();
    modest.get("/v1/read?resource=r").ok();
    until(() -> listing.get() == 1);
  }

  @Test
  void streamsAreLimitedForEachPrincipal() throws IOException {
    start(true);
    for (int i = 0; i < 24; i++) {
      begin("GET /v1/events", "\r\n");
    }
    untilFull(limits.streams, 1);

    assertShed(greedy.get("/v1/events"), true, "streams");
    assertThat(limits.streams.hasRoom("modest", 1)).isTrue();
  }

  @Test
  void waitersHaveALimitOfTheirOwn() {
    start(true);
    String wait = "{'resource':'r','waitMs':600000}";
    limits.waiters.take("greedy", (3 << 20) - Limits.ofWaiter(300));
    var last = greedy.postAsync("/v1/acquire", wait);
    until(() -> sent.size() == 1);

    assertShed(greedy.post("/v1/acquire", wait), true, "waiters");
    until(() -> limits.requests.hasRoom("greedy", HEAP));
    unblocked.complete(null);
    modest.post("/v1/acquire", wait).ok();
    last.join().ok();
  }

  @Test
  void aLargeValueIsNotKeptWithoutRoomForIt() {
    start(true);
    Budget.Claim untaken = limits.values.take("greedy", HEAP);

    assertShed(greedy.get("/v1/read?resource=r"), true, "values");
    untaken.release();
    greedy.get("/v1/read?resource=r").ok();
  }

  @Test
  void aTasksLargeValueIsNotKeptWithoutRoomForIt() {
    start(true);
    unblocked.complete(null);
    Budget.Claim untaken = limits.values.take("greedy", HEAP);

    assertShed(greedy.post("/v1/acquire", "{'queue':'q','ticket':'mine'}"), true, "values");
    assertShed(greedy.post("/v1/renew", "{'queue':'q','ticket':'mine'}"), true, "values");
    assertShed(greedy.post("/v1/acquire", "{'queue':'q'}"), true, "values");

    // Only the caller that cannot come back for its task gives it up, and with it the attempt.
    until(() -> sent.size() == 4);
    assertThat(sent.get(3))
        .returns(CommandKind.RELEASE, Command::getKind)
        .returns("q", Command::getQueue)
        .returns(sent.get(2).getTicket(), Command::getTicket);
    untaken.release();
    greedy.post("/v1/acquire", "{'queue':'q','ticket':'mine'}").ok();
  }

  @Test
  void aFullHeapRefusesOnlyWhatAddsLeasesOrQueues() {
    leaseBytes = HEAP;
    start(true);
    unblocked.complete(null);

    assertShed(modest.post("/v1/acquire", "{'resource':'r'}"), false, "heap");
    assertShed(modest.post("/v1/transfer", "{'resource':'r','holder':'h'}"), false, "heap");
    String tasks = "{'queue':'new','tasks':[{'id':'1'}]}";
    assertShed(modest.post("/v1/submit", tasks), false, "heap");
    assertShed(
        modest.post("/v1/commit", "{'resource':'r','token':1,'submit':" + tasks + "}"),
        false,
        "heap");

    assertThat(sent).isEmpty();
    leasesAreKept();
    modest.post("/v1/write", WRITE, "v").ok();
    modest.post("/v1/commit", "{'resource':'r','token':1,'then':'finish'}").ok();
    modest.post("/v1/revoke", "{'resource':'r'}").ok();
  }
}
