package io.fencelog.cli.run;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.cli.process.ProcessFamily;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Transport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.client.internal.lease.LeaseClock;
import io.fencelog.client.internal.lease.SystemTimer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The machine sleeps. Every timer is set for so long that none of them fires during a test. */
@Timeout(60)
class SuspendTest {
  private static final Duration HOUR = Duration.ofHours(1);
  private static final Command ACQUIRE = Commands.byTicket(CommandKind.ACQUIRE, "r", "t");

  private volatile long asleep;
  private final LeaseClock clock =
      new LeaseClock(System::nanoTime, () -> System.nanoTime() + asleep, OptionalLong::empty);
  private final BlockingQueue<CommandKind> sent = new LinkedBlockingQueue<>();

  @AutoClose
  private final Keepers keepers = new Keepers(new GrantsForAnHour(), new SystemTimer(clock));

  @AutoClose private final Job job = new Job(HOUR, clock);

  private final class GrantsForAnHour implements Transport {
    @Override
    public CompletableFuture<Answer> send(Command command, Call call) {
      sent.add(command.getKind());
      var grant = new Outcome();
      grant.setKind(OutcomeKind.GRANTED);
      grant.setToken(9L);
      grant.setTtlMs(HOUR.toMillis());
      grant.setRemainingMs(HOUR.toMillis());
      grant.setGraceMs(HOUR.toMillis());
      return command.getKind() == CommandKind.ACQUIRE
          ? CompletableFuture.completedFuture(new Answer(grant, 1, false))
          : new CompletableFuture<>();
    }

    @Override
    public void onNotice(Consumer<Outcome> listener) {}
  }

  private KeptLease acquire() {
    return keepers.keep(ACQUIRE, new Call("alice", true, null, HOUR), job);
  }

  @Test
  void aRenewalIsSentOnTimeAfterAShortSuspend() throws InterruptedException {
    acquire();
    asleep = MINUTES.toNanos(20) - SECONDS.toNanos(1);
    assertThat(List.of(sent.take(), sent.take()))
        .containsExactly(CommandKind.ACQUIRE, CommandKind.RENEW);
  }

  @Test
  void aCommandIsKilledAtOnceIfTheGraceHasPassedToo() throws Exception {
    KeptLease lease = acquire();
    var stubborn =
        new ProcessBuilder("/bin/sh", "-c", "trap '' TERM; echo; sleep 0.3; echo; exec sleep 100");

    int exit =
        job.run(
            stubborn,
            Grant.await(ACQUIRE, lease),
            child -> new Thread(() -> suspendAfterOutput(child)).start());

    assertThat(exit).isEqualTo(128 + 9);
    assertThat(lease.loss().reason()).isEqualTo(Reason.NOT_RENEWED);
  }

  @Test
  void theWatchdogKillsTheCommandOfAFrozenRun() throws Exception {
    Process command = new ProcessBuilder("sleep", "100").start();
    var lines =
        new LinkedBlockingQueue<>(
            List.of("pid " + command.pid(), String.valueOf(System.nanoTime() + HOUR.toNanos()))) {
          @Override
          public String poll(long timeout, TimeUnit unit) throws InterruptedException {
            asleep = isEmpty() ? 2 * HOUR.toNanos() : 0;
            return super.poll(timeout, unit);
          }
        };

    Watchdog.watch(lines, new ProcessFamily(ProcessFamily.newMark()), HOUR.toNanos(), clock);

    assertThat(command.waitFor()).isEqualTo(128 + 9);
  }

  private void suspendAfterOutput(Process child) {
    try {
      child.getInputStream().readNBytes(2);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    asleep = 2 * HOUR.toNanos();
  }
}
