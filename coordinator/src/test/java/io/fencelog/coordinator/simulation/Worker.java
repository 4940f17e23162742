package io.fencelog.coordinator.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.lease.Action;
import io.fencelog.client.internal.lease.LeaseKeeper;
import io.fencelog.schemas.Codec;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/**
 * One piece of work under one lease, kept by the real {@link LeaseKeeper}. It is as careless as a
 * real worker: it writes without looking whether it still holds the lease.
 */
final class Worker {
  private static final Duration TIMEOUT = Duration.ofSeconds(12);

  private final CommandKind kind;
  private final World world;
  private final SimulatedProcess process;
  private final Invariants invariants;
  private final LeaseKeeper keeper;
  private final Runnable whenDone;
  private Outcome grant;
  private long alarmAt = LeaseKeeper.NEVER;
  private boolean done;

  Worker(
      Command opening,
      World world,
      SimulatedProcess process,
      Invariants invariants,
      Runnable whenDone) {
    this.kind = opening.getKind();
    this.world = world;
    this.process = process;
    this.invariants = invariants;
    this.whenDone = whenDone;
    this.keeper = new LeaseKeeper(opening, TIMEOUT, true, nanos());
    perform(keeper.advance(nanos()));
    if (world.chance(0.15)) {
      process.at(world.now + world.oneOf(0L, 3L, 8L, 2_000L), this::finish); // Interrupted.
    }
  }

  /** The grant that this worker, by its own deadline, believes that it holds, or null. */
  Outcome belief() {
    return keeper.remainingNanos(nanos()) > 0 ? grant : null;
  }

  List<String> resources() {
    return keeper.resources();
  }

  void notice(Outcome notice) {
    boolean waiting = grant == null;
    if (world.bug == Bug.OFFER_OUTLASTS_ITS_TERMS && notice.getRemainingMs() != null) {
      var codec = new Codec<>(Outcome.getClassSchema(), Outcome::customEncode);
      notice = codec.decode(codec.encode(notice));
      notice.setRemainingMs(60_000L);
    }
    perform(keeper.notice(notice, nanos()));
    if (waiting && grant != null) {
      invariants.seen.merge("started on an offer", 1L, Long::sum);
    }
  }

  private void perform(List<Action> actions) {
    for (Action action : actions) {
      if (action instanceof Action.Send send) {
        process.send(send.command(), send.timeout().toMillis(), answer -> answered(send, answer));
      } else if (action instanceof Action.Decided decided && !decided.answer().refused()) {
        grant = decided.answer().outcome();
        invariants.seen.merge("granted by " + kind, 1L, Long::sum);
        work(world.between(1, 6));
      } else if (action instanceof Action.Decided || action instanceof Action.Failed) {
        process.at(world.now, this::finish);
      }
    }
    long wakeAt = keeper.wakeAt();
    if (wakeAt != alarmAt && wakeAt != LeaseKeeper.NEVER) {
      process.at(NANOSECONDS.toMillis(wakeAt + 999_999), () -> perform(keeper.advance(nanos())));
    }
    alarmAt = wakeAt;
  }

  private void answered(Action.Send send, Answer answer) {
    if (answer == null) {
      perform(keeper.unanswered(send, new UnavailableException("no answer", null), nanos()));
    } else if (world.bug == Bug.DEADLINE_FROM_REPLY) {
      var late = new Action.Send(send.command(), nanos(), send.timeout(), send.opening());
      perform(keeper.answered(late, answer, nanos()));
    } else {
      perform(keeper.answered(send, answer, nanos()));
    }
  }

  private void work(long stepsLeft) {
    if (stepsLeft == 0 || done) {
      finish();
      return;
    }
    String value = invariants.newValue(grant.getToken());
    String resource = resources().get((int) (stepsLeft % resources().size()));
    Command write = Commands.byToken(CommandKind.WRITE, resource, grant.getToken());
    write.setValue(ByteBuffer.wrap(value.getBytes(UTF_8)));
    Consumer<Answer> answered =
        answer -> {
          if (answer != null) {
            invariants.writeAnswered(value, answer.outcome().getKind() == OutcomeKind.WRITTEN);
          }
        };
    if (world.chance(0.5)) {
      process.sendWithKey(write, 12, answered);
    } else {
      process.send(write, TIMEOUT.toMillis(), answered);
    }
    process.at(world.now + world.oneOf(0L, 50L, 1_500L, 4_000L), () -> work(stepsLeft - 1));
  }

  private void finish() {
    if (!done) {
      done = true;
      perform(keeper.release(nanos()));
      whenDone.run();
    }
  }

  private long nanos() {
    return MILLISECONDS.toNanos(world.now);
  }
}
