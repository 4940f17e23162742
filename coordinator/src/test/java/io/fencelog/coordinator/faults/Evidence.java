package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** How much a history shows. A system that does nothing breaks no promise, and must not pass. */
record Evidence(List<Op> history) {
  /** Why the history proves too little, if it does. */
  List<String> gaps() {
    var gaps = new ArrayList<String>();
    long seconds = secondsToProve();
    require(gaps, "acknowledged writes", count(Kind.WRITE, Result.OK), seconds / 2);
    require(gaps, "grants", count(Kind.ACQUIRE, Result.OK), seconds / 10);
    require(gaps, "reads", count(Kind.READ, Result.OK), seconds / 10);
    require(gaps, "deadlines", count(Kind.BELIEF, Result.OK), seconds / 10);
    require(gaps, "refused tokens", count(Kind.WRITE, Result.TOKEN_REFUSED), seconds / 60);
    require(gaps, "repeated writes", repeats(), seconds / 60);
    require(gaps, "faults", all(Kind.FAULT).count(), seconds / 60);
    long healed = all(Kind.FAULT).mapToLong(Op::end).max().orElse(Long.MIN_VALUE);
    if (acknowledged().stream().noneMatch(write -> write.start() > healed)) {
      gaps.add("no write was acknowledged after the last fault");
    }
    return gaps;
  }

  static void require(List<String> gaps, String what, long count, long least) {
    if (count < least) {
      gaps.add("%d %s prove too little: this run needs %d".formatted(count, what, least));
    }
  }

  List<String> figures() {
    Set<String> published = all(Kind.PUBLISHED).map(Op::value).collect(toSet());
    List<Op> unknown = all(Kind.WRITE).filter(op -> op.result() == Result.UNKNOWN).toList();
    return List.of(
        "seconds: " + seconds(),
        "faults: %d %s"
            .formatted(
                all(Kind.FAULT).count(),
                all(Kind.FAULT).collect(groupingBy(Op::value, TreeMap::new, counting()))),
        "grants: " + count(Kind.ACQUIRE, Result.OK),
        "revocations: " + count(Kind.REVOKE, Result.OK),
        "reads: " + count(Kind.READ, Result.OK),
        "writes acknowledged: %d, and %d repeats"
            .formatted(acknowledged().size() - repeats(), repeats()),
        "writes acknowledged to each kind of client: "
            + acknowledged().stream()
                .collect(groupingBy(Op::kindOfClient, TreeMap::new, counting())),
        "writes refused for their token: " + count(Kind.WRITE, Result.TOKEN_REFUSED),
        "writes with an unknown outcome: %d, of which the topic has %d"
            .formatted(
                unknown.size(),
                unknown.stream().filter(op -> published.contains(op.value())).count()),
        "records in the writes topic: " + all(Kind.PUBLISHED).count(),
        "leases lost at the default TTL: "
            + all(Kind.LOSS).collect(groupingBy(Op::client, TreeMap::new, counting())),
        "longest time without an acknowledged write: %.1f s"
            .formatted(longestSilence(acknowledged(), firstAnswer()) / 1e9));
  }

  static long longestSilence(List<Op> answers, long since) {
    long longest = 0;
    long previous = since;
    for (long end : answers.stream().mapToLong(Op::end).filter(t -> t > since).sorted().toArray()) {
      longest = Math.max(longest, end - previous);
      previous = end;
    }
    return longest;
  }

  private long firstAnswer() {
    return acknowledged().stream().mapToLong(Op::end).min().orElse(0);
  }

  /** A run shorter than a minute must show as much as a minute's. */
  long secondsToProve() {
    return Math.max(60, seconds());
  }

  private long seconds() {
    var starts = all(Kind.WRITE).mapToLong(Op::start).summaryStatistics();
    return starts.getCount() == 0 ? 0 : (starts.getMax() - starts.getMin()) / 1_000_000_000;
  }

  private long repeats() {
    return acknowledged().size() - acknowledged().stream().map(Op::value).distinct().count();
  }

  private List<Op> acknowledged() {
    return history.stream().filter(op -> op.is(Kind.WRITE, Result.OK)).toList();
  }

  private long count(Kind kind, Result result) {
    return history.stream().filter(op -> op.is(kind, result)).count();
  }

  private Stream<Op> all(Kind kind) {
    return history.stream().filter(op -> op.kind() == kind);
  }
}
