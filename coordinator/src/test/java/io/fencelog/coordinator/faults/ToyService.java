package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * A lease service for one resource, with three clients on a slow network that loses replies. It
 * exists to have bugs planted in it, and to give the checker their histories.
 */
final class ToyService {
  enum Bug {
    NONE,
    NO_TOKEN_CHECK,
    REUSED_TOKEN,
    FORGOTTEN_REQUEST_ID,
    DEADLINE_FROM_REPLY
  }

  private record Step(long time, Runnable action) {}

  private static final long MS = 1_000_000;
  private static final long TTL = 2_000 * MS;

  private final Bug bug;
  private final Random random;
  private final PriorityQueue<Step> steps =
      new PriorityQueue<>(Comparator.comparingLong(Step::time));
  private final List<Op> history = new ArrayList<>();
  private final Map<String, Op> answers = new HashMap<>();
  private long now;
  private long ids;
  private long token;
  private long deadline;
  private long version;
  private String value = "";

  private ToyService(Bug bug, long seed) {
    this.bug = bug;
    this.random = new Random(seed);
  }

  /** Five minutes of it. */
  static List<Op> history(Bug bug, long seed) {
    var toy = new ToyService(bug, seed);
    for (int client = 0; client < 3; client++) {
      toy.acquire();
    }
    while (toy.now < 300_000 * MS) {
      Step step = toy.steps.remove();
      toy.now = step.time();
      step.action().run();
    }
    return toy.history;
  }

  private Op onAcquire(Op op) {
    if (now < deadline) {
      return op.ended(Result.BUSY, now);
    }
    if (bug != Bug.REUSED_TOKEN || token == 0 || random.nextInt(10) > 0) {
      token++;
    }
    deadline = now + TTL;
    return op.token(token).ended(Result.OK, now);
  }

  private Op onWrite(Op op) {
    if (bug != Bug.NO_TOKEN_CHECK && (op.token() != token || now >= deadline)) {
      return op.ended(Result.TOKEN_REFUSED, now);
    }
    version++;
    value = op.value();
    history.add(
        begin(Kind.PUBLISHED).token(op.token()).version(version).value(value).ended(Result.OK, 0));
    return op.version(version).ended(Result.OK, now);
  }

  private Op onRead(Op op) {
    return op.version(version).value(value).ended(Result.OK, now);
  }

  private void acquire() {
    call(
        begin(Kind.ACQUIRE),
        this::onAcquire,
        grant -> {
          if (grant.result() != Result.OK) {
            call(begin(Kind.READ), this::onRead, read -> acquire());
            return;
          }
          long believed = (bug == Bug.DEADLINE_FROM_REPLY ? grant.end() : grant.start()) + TTL;
          if (now < believed) {
            history.add(begin(Kind.BELIEF).token(grant.token()).ended(Result.OK, believed));
          }
          write(grant.token(), 3);
        });
  }

  private void write(long held, int times) {
    Op op = begin(Kind.WRITE).token(held);
    call(
        op.value(op.id()),
        this::onWrite,
        done -> later(times > 1 ? () -> write(held, times - 1) : this::acquire));
  }

  /** Records the call as unknown, and replaces that if an answer arrives. */
  private void call(Op op, UnaryOperator<Op> service, Consumer<Op> then) {
    int line = history.size();
    history.add(op);
    send(
        op,
        service,
        done -> {
          history.set(line, done);
          then.accept(done);
        });
  }

  private void send(Op op, UnaryOperator<Op> service, Consumer<Op> then) {
    later(
        () -> {
          if (bug == Bug.FORGOTTEN_REQUEST_ID) {
            answers.clear();
          }
          Op answer = answers.computeIfAbsent(op.id(), id -> service.apply(op));
          switch (random.nextInt(20)) {
            case 0, 1 -> send(op, service, then);
            case 2 -> later(() -> then.accept(op));
            default -> later(() -> then.accept(answer.ended(answer.result(), now)));
          }
        });
  }

  private void later(Runnable action) {
    long delay = random.nextLong(1, (random.nextInt(10) == 0 ? 3_000 : 100) * MS);
    steps.add(new Step(now + delay, action));
  }

  private Op begin(Kind kind) {
    return Op.call("toy." + ++ids, kind, "job", now);
  }
}
