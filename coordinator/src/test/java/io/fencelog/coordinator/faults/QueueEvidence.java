package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** How much the queue's part of a history shows, as {@link Evidence} says of the rest. */
record QueueEvidence(List<Op> history) {
  /** Why that is too little for a run of this length, if it is. */
  List<String> gaps(long seconds) {
    var gaps = new ArrayList<String>();
    Evidence.require(gaps, "finished tasks", all(Kind.FINISHED_TASK).count(), seconds / 20);
    for (String kind : List.of("java", "python")) {
      long finished = finishers().getOrDefault(kind, 0L);
      Evidence.require(gaps, "tasks finished by " + kind + " clients", finished, seconds / 60);
    }
    Evidence.require(gaps, "acknowledged submits", submits(), seconds / 60);
    Evidence.require(gaps, "child tasks", published(Kind.CHILD).count(), seconds / 60);
    Evidence.require(gaps, "refused finishes", refused(Kind.FINISH).count(), seconds / 60);
    return gaps;
  }

  List<String> figures() {
    Set<String> unknown = values(Kind.WRITE, Result.UNKNOWN);
    return List.of(
        "tasks: %d, of which %d are children; submits acknowledged: %d"
            .formatted(
                all(Kind.OPEN_TASK).count() + all(Kind.FINISHED_TASK).count(),
                published(Kind.CHILD).count(),
                submits()),
        "tasks finished: %d %s".formatted(all(Kind.FINISHED_TASK).count(), finishers()),
        "commits in the writes topic: " + all(Kind.LAST_PART).count(),
        "finishes refused for their token: %d, with %d children"
            .formatted(refused(Kind.FINISH).count(), refused(Kind.CHILD).count()),
        "commits with an unknown outcome: %d, of which the topic has %d"
            .formatted(unknown.size(), among(Kind.PUBLISHED, unknown).count()));
  }

  private Map<String, Long> finishers() {
    return published(Kind.FINISH).collect(groupingBy(Op::kindOfClient, TreeMap::new, counting()));
  }

  private long submits() {
    return all(Kind.SUBMIT).filter(op -> op.result() == Result.OK).count();
  }

  private Stream<Op> published(Kind kind) {
    return among(kind, values(Kind.PUBLISHED, Result.OK));
  }

  private Stream<Op> refused(Kind kind) {
    return among(kind, values(Kind.WRITE, Result.TOKEN_REFUSED));
  }

  private Stream<Op> among(Kind kind, Set<String> values) {
    return all(kind).filter(op -> values.contains(op.value()));
  }

  private Set<String> values(Kind kind, Result result) {
    return all(kind).filter(op -> op.result() == result).map(Op::value).collect(toSet());
  }

  private Stream<Op> all(Kind kind) {
    return history.stream().filter(op -> op.kind() == kind);
  }
}
