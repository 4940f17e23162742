package io.fencelog.coordinator.faults;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;

import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;

/**
 * Judges what clients saw against the promises and the writes topic. It knows nothing of the rules.
 *
 * <p>It needs no search for a linearization, because tokens and versions name the order, which is
 * then held against real time. A call with an unknown outcome may have taken effect at any time
 * after its start, or never. Each resource is judged alone, by its entry with the empty key. The
 * {@link QueueChecker} judges what else a commit does.
 */
final class Checker {
  enum Promise {
    TOKENS_RISE,
    ONE_HOLDER,
    NO_STALE_WRITE,
    ANSWERS_ARE_FINAL,
    ONCE,
    LINEARIZABLE,
    WHOLE_COMMITS,
    FINISHED_ONCE,
    NO_ORPHAN,
    NO_TASK_LOST
  }

  record Violation(Promise promise, String finding, List<Op> ops) {
    @Override
    public String toString() {
      var text = new StringBuilder(promise + ": " + finding);
      ops.forEach(op -> text.append("\n    ").append(History.line(op)));
      return text.toString();
    }
  }

  private final List<Op> ops;
  private final List<Violation> violations = new ArrayList<>();
  private final Map<Long, Op> grants = new HashMap<>();

  /** By token: until when its holder counted on it, unless someone set about ending it sooner. */
  private final Map<Long, Long> heldUntil = new HashMap<>();

  /** The writes that the topic has, from their first try to their first acknowledgement, if any. */
  private final List<Op> applied = new ArrayList<>();

  private Checker(List<Op> ops) {
    this.ops = ops;
  }

  static List<Violation> check(List<Op> history) {
    var violations = new ArrayList<Violation>();
    for (List<Op> ops : history.stream().collect(groupingBy(Op::resource)).values()) {
      var checker = new Checker(ops);
      checker.tokensRise();
      checker.oneHolder();
      checker.topicMatchesAnswers();
      checker.noStaleWrite();
      checker.linearizable();
      violations.addAll(checker.violations);
    }
    violations.addAll(QueueChecker.check(history));
    return violations;
  }

  private void tokensRise() {
    List<Op> granted = all(Kind.ACQUIRE, Result.OK);
    for (Op grant : granted) {
      Op twin = grants.put(grant.token(), grant);
      if (twin != null) {
        report(Promise.TOKENS_RISE, "one token was granted twice", twin, grant);
      }
    }
    afterHighest(
        granted,
        granted,
        Op::token,
        (earlier, grant) -> {
          if (grant.token() < earlier.token()) {
            report(Promise.TOKENS_RISE, "a later grant has a lower token", earlier, grant);
          }
        });
  }

  private void oneHolder() {
    all(Kind.BELIEF, Result.OK).forEach(op -> heldUntil.merge(op.token(), op.end(), Math::max));
    for (Op op : ops) {
      if (op.kind() == Kind.RELEASE || op.kind() == Kind.REVOKE || op.kind() == Kind.FINISH) {
        heldUntil.computeIfPresent(op.token(), (token, until) -> Math.min(until, op.start()));
      }
    }
    Op longest = null;
    for (Op grant : grants.values().stream().sorted(comparingLong(Op::token)).toList()) {
      if (longest != null && grant.end() < heldUntil(longest)) {
        report(Promise.ONE_HOLDER, "granted before the last holder's deadline", longest, grant);
      }
      if (longest == null || heldUntil(grant) > heldUntil(longest)) {
        longest = grant;
      }
    }
    for (Op refusal : all(Kind.WRITE, Result.TOKEN_REFUSED)) {
      if (refusal.end() < heldUntil(refusal)) {
        report(Promise.ANSWERS_ARE_FINAL, "a token was refused before its deadline", refusal);
      }
    }
  }

  private long heldUntil(Op op) {
    return heldUntil.getOrDefault(op.token(), Long.MIN_VALUE);
  }

  private void topicMatchesAnswers() {
    Map<String, List<Op>> tries =
        ops.stream().filter(op -> op.kind() == Kind.WRITE).collect(groupingBy(Op::value));
    var published = new HashMap<String, Op>();
    long version = 0;
    for (Op record : all(Kind.PUBLISHED, Result.OK)) {
      if (record.version() != version + 1) {
        report(Promise.ONCE, "the topic's versions do not go on from " + version, record);
      }
      version = record.version();
      Op twin = published.putIfAbsent(record.value(), record);
      if (twin != null) {
        report(Promise.ONCE, "the topic has a write twice", twin, record);
      } else if (!tries.containsKey(record.value())) {
        report(Promise.ONCE, "the topic has a write that nobody made", record);
      }
    }
    tries.forEach(
        (value, sameWrite) -> {
          Op record = published.get(value);
          if (record != null) {
            matches(record, sameWrite);
          } else {
            sameWrite.stream()
                .filter(op -> op.result() == Result.OK)
                .forEach(op -> report(Promise.ANSWERS_ARE_FINAL, "the topic lacks a write", op));
          }
        });
  }

  private void matches(Op record, List<Op> tries) {
    long acknowledged = Op.NEVER;
    for (Op write : tries) {
      if (write.result() == Result.OK && write.version() == record.version()) {
        acknowledged = Math.min(acknowledged, write.end());
      } else if (write.result() != Result.UNKNOWN) {
        report(Promise.ANSWERS_ARE_FINAL, "the topic contradicts an answer", write, record);
      }
    }
    Op first = tries.stream().min(comparingLong(Op::start)).orElseThrow();
    if (first.token() != record.token()) {
      report(Promise.NO_STALE_WRITE, "the topic names another token", first, record);
    }
    if (first.expected() != Op.ANY && first.expected() != record.version() - 1) {
      report(Promise.LINEARIZABLE, "a write met another version than it expected", first, record);
    }
    applied.add(first.version(record.version()).ended(Result.OK, acknowledged));
  }

  private void noStaleWrite() {
    Op previous = null;
    for (Op record : all(Kind.PUBLISHED, Result.OK)) {
      if (!grants.containsKey(record.token())) {
        report(Promise.NO_STALE_WRITE, "accepted under a token that nobody was given", record);
      }
      if (previous != null && record.token() < previous.token()) {
        report(Promise.NO_STALE_WRITE, "accepted after a higher token's write", previous, record);
      }
      previous = record;
    }
    var proofs = new ArrayList<Op>(grants.values());
    proofs.addAll(all(Kind.RELEASE, Result.OK));
    proofs.addAll(all(Kind.REVOKE, Result.OK));
    all(Kind.WRITE, Result.TOKEN_REFUSED).stream()
        .filter(refusal -> grants.containsKey(refusal.token()))
        .forEach(proofs::add);
    afterHighest(
        proofs,
        applied,
        Checker::highestDeadToken,
        (proof, write) -> {
          if (write.token() <= highestDeadToken(proof)) {
            report(Promise.NO_STALE_WRITE, "accepted after its lease was over", proof, write);
          }
        });
  }

  private static long highestDeadToken(Op proof) {
    return proof.kind() == Kind.ACQUIRE ? proof.token() - 1 : proof.token();
  }

  private void linearizable() {
    var byVersion = new HashMap<Long, Op>();
    applied.forEach(write -> byVersion.put(write.version(), write));
    var seen = new ArrayList<>(applied);
    for (Op read : all(Kind.READ, Result.OK)) {
      Op write = byVersion.get(read.version());
      if (read.version() != 0 && (write == null || !write.value().equals(read.value()))) {
        report(Promise.ANSWERS_ARE_FINAL, "a read saw what the topic does not have", read);
      } else if (write != null && read.end() < write.start()) {
        report(Promise.LINEARIZABLE, "a read saw a write that was yet to be made", read, write);
      }
      seen.add(read);
    }
    afterHighest(
        seen,
        seen,
        Op::version,
        (earlier, later) -> {
          if (later.version() < earlier.version()) {
            report(Promise.LINEARIZABLE, "a later call has an older version", earlier, later);
          }
        });
  }

  /** Pairs each call with the highest of the earlier ones that had ended before it began. */
  private static void afterHighest(
      List<Op> earlier, List<Op> later, ToLongFunction<Op> height, BiConsumer<Op, Op> check) {
    List<Op> byEnd = earlier.stream().sorted(comparingLong(Op::end)).toList();
    Op highest = null;
    int next = 0;
    for (Op op : later.stream().sorted(comparingLong(Op::start)).toList()) {
      for (; next < byEnd.size() && byEnd.get(next).end() < op.start(); next++) {
        if (highest == null || height.applyAsLong(byEnd.get(next)) > height.applyAsLong(highest)) {
          highest = byEnd.get(next);
        }
      }
      if (highest != null) {
        check.accept(highest, op);
      }
    }
  }

  private List<Op> all(Kind kind, Result result) {
    return ops.stream().filter(op -> op.is(kind, result)).toList();
  }

  private void report(Promise promise, String finding, Op... involved) {
    violations.add(new Violation(promise, finding, List.of(involved)));
  }
}
