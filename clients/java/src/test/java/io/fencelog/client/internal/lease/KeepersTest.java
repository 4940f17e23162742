package io.fencelog.client.internal.lease;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Outcomes;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Transport;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeepersTest {
  private static final Call CALL = new Call("alice", true, null, Duration.ofMinutes(1));
  private final LeaseLostException stale = Refusals.lost("r", 9, Reason.STALE_TOKEN, "is stale");

  /** Lists what it is sent, and never answers. */
  private static final class Silent implements Transport {
    final List<CommandKind> sent = new ArrayList<>();
    Consumer<Outcome> listener;

    @Override
    public CompletableFuture<Answer> send(Command command, Call call) {
      sent.add(command.getKind());
      return new CompletableFuture<>();
    }

    @Override
    public void onNotice(Consumer<Outcome> listener) {
      this.listener = listener;
    }
  }

  /**
   * Keeps a lease over a transport that answers before its send returns, and lists what it sent.
   */
  public static final class Prompt implements Transport, Supplier<List<String>> {
    private final List<String> sent = new ArrayList<>();

    @Override
    public List<String> get() {
      try (var keepers = new Keepers(this)) {
        var call = new Call("alice", true, "key", Duration.ofMinutes(1));
        KeptLease lease = keepers.keep(Story.acquire(0), call, new KeptLease.Observer() {});
        sent.add("granted " + lease.decision().join().outcome().getToken());
        lease.release().join();
        return sent;
      }
    }

    @Override
    public CompletableFuture<Answer> send(Command command, Call call) {
      sent.add(command.getKind() + " " + call.principal() + " " + call.idempotencyKey());
      Outcome outcome =
          switch (command.getKind()) {
            case ACQUIRE -> Outcomes.lease(OutcomeKind.GRANTED, 9, 600_000, 600_000);
            case RENEW -> Outcomes.lease(OutcomeKind.RENEWED, 9, 600_000, 600_000);
            default -> Outcomes.leaseEnded(Cause.RELEASED);
          };
      return CompletableFuture.completedFuture(new Answer(outcome, 1, true));
    }

    @Override
    public void onNotice(Consumer<Outcome> listener) {}
  }

  @Test
  void onlyTheOpeningCommandCarriesTheCallersKey() {
    assertThat(new Prompt().get())
        .containsExactly(
            "ACQUIRE alice key", "RENEW alice null", "granted 9", "RELEASE alice null");
  }

  @Test
  void aReleaseIsSentWhenItReturnsThoughAnotherThreadIsStillTellingOfTheLoss() {
    var transport = new Prompt();
    var told = new CompletableFuture<Void>();
    var released = new CompletableFuture<Void>();
    var slow =
        new KeptLease.Observer() {
          @Override
          public void lost(LeaseLostException loss) {
            told.complete(null);
            released.join();
          }
        };
    try (var keepers = new Keepers(transport)) {
      KeptLease lease = keepers.keep(Story.acquire(0), CALL, slow);
      new Thread(() -> lease.giveUp(stale)).start();
      told.join();

      var unused = lease.release();

      assertThat(transport.sent).endsWith("RELEASE alice null");
    } finally {
      released.complete(null);
    }
  }

  @Test
  void aWaiterHearsThatItWasCancelledOnlyOnceItsReleaseIsSentAndOutsideTheLock() {
    var transport = new Silent();
    try (var keepers = new Keepers(transport)) {
      KeptLease lease = keepers.handOver(Story.acquire(60_000), CALL);
      var sentByThen = lease.decision().handle((answer, error) -> List.copyOf(transport.sent));
      var locked = lease.decision().handle((answer, error) -> Thread.holdsLock(lease));

      assertThat(lease.cancelUnlessGranted()).isTrue();

      assertThat(sentByThen)
          .isCompletedWithValue(List.of(CommandKind.ACQUIRE, CommandKind.RELEASE));
      assertThat(locked).isCompletedWithValue(false);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anOfferIsTakenUpUnlessTheKeepersHaveClosed(boolean closed) {
    var transport = new Silent();
    var keepers = new Keepers(transport);
    keepers.handOver(Story.acquire(60_000), CALL);
    if (closed) {
      keepers.close();
    }

    transport.listener.accept(Outcomes.notice(OutcomeKind.OFFERED, "r", "t", 9));

    keepers.close();
    assertThat(transport.sent.contains(CommandKind.RENEW)).isEqualTo(!closed);
  }

  @Test
  void aLossThatTheCoordinatorReportedNeedsNoRelease() {
    var transport = new Prompt();
    try (var keepers = new Keepers(transport)) {
      KeptLease lease = keepers.keep(Story.acquire(0), CALL, new KeptLease.Observer() {});
      lease.lose(stale);

      assertThat(lease.release()).isCompleted();
      assertThat(transport.sent).containsExactly("ACQUIRE alice null", "RENEW alice null");
    }
  }

  @Test
  void keepsALeaseWithNoKafkaOnTheClassPath() throws Exception {
    var urls = new ArrayList<URL>();
    String[] entries = System.getProperty("java.class.path").split(File.pathSeparator, -1);
    for (String entry : entries) {
      if (!entry.contains("kafka-clients")) {
        urls.add(Path.of(entry).toUri().toURL());
      }
    }
    assertThat(urls).hasSize(entries.length - 1);
    try (var loader =
        new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      var story = loader.loadClass(Prompt.class.getName()).getConstructor().newInstance();
      assertThat(((Supplier<?>) story).get()).isEqualTo(new Prompt().get());
    }
  }
}
