package io.fencelog.client.internal.lease;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Drives a keeper on a clock of its own, and writes down what it does as "milliseconds what". */
final class Story {
  private static final long MS = 1_000_000;

  final LeaseKeeper keeper;
  final List<Action.Send> sent = new ArrayList<>();
  Outcome decision;
  private final List<String> lines = new ArrayList<>();
  private long now;

  Story(Command opening, boolean renewing) {
    keeper = new LeaseKeeper(opening, Duration.ofSeconds(30), renewing, 0);
    note(keeper.advance(0));
  }

  /** An attempt on the resource "r" with the ticket "t". */
  static Command acquire(long waitMs) {
    Command command = Commands.byTicket(CommandKind.ACQUIRE, "r", "t");
    command.setWaitMs(waitMs == 0 ? null : waitMs);
    return command;
  }

  /** Lets time pass, waking the keeper whenever it asks. */
  Story at(long ms) {
    while (keeper.wakeAt() <= ms * MS) {
      now = Math.max(now, keeper.wakeAt());
      note(keeper.advance(now));
    }
    return frozenUntil(ms);
  }

  /** Lets time pass with no timer firing. */
  Story frozenUntil(long ms) {
    now = ms * MS;
    return this;
  }

  Story answer(Outcome outcome) {
    return answer(sent.size() - 1, outcome, false);
  }

  Story answer(int send, Outcome outcome, boolean repeat) {
    return note(keeper.answered(sent.get(send), new Answer(outcome, 1, repeat), now));
  }

  Story noAnswer(FencelogException error) {
    return note(keeper.unanswered(sent.get(sent.size() - 1), error, now));
  }

  Story notice(Outcome notice) {
    return note(keeper.notice(notice, now));
  }

  Story release() {
    return note(keeper.release(now));
  }

  Story skip() {
    lines.clear();
    return this;
  }

  /** Checks all that has happened since the last check. */
  Story saw(String... expected) {
    assertThat(lines).containsExactly(expected);
    return skip();
  }

  private Story note(List<Action> actions) {
    actions.forEach(action -> lines.add(now / MS + " " + describe(action)));
    return this;
  }

  private String describe(Action action) {
    if (action instanceof Action.Send send) {
      sent.add(send);
      Command command = send.command();
      return words(command.getKind(), command.getTicket(), command.getToken());
    } else if (action instanceof Action.Decided decided) {
      Outcome outcome = decided.answer().outcome();
      decision = outcome;
      String about = decided.answer().refused() ? outcome.getResource() : null;
      return words(
          outcome.getKind(), outcome.getCode(), outcome.getCause(), outcome.getToken(), about);
    } else if (action instanceof Action.Failed failed) {
      return words("failed", failed.error().getClass().getSimpleName());
    } else if (action instanceof Action.Renewed renewed) {
      return words("renewed in", renewed.roundTripNanos() / MS);
    } else if (action instanceof Action.Lost lost) {
      return words("lost", lost.loss().reason());
    } else if (action instanceof Action.Finished end) {
      return words("finished", end.error() == null ? null : end.error().getClass().getSimpleName());
    }
    return "at risk";
  }

  private static String words(Object... words) {
    return Stream.of(words)
        .filter(Objects::nonNull)
        .map(Object::toString)
        .collect(Collectors.joining(" "));
  }
}
