package io.fencelog.coordinator.tools.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each test plants a fault in an honest log of commits. */
class CommitInvariantsTest extends PlantedFaults {
  @BeforeEach
  void acquire() {
    log.ask("acquire job holder=A");
  }

  @Test
  void aCommitThatIsPublishedInPart() {
    decision(log.ask("commit job token=1 changes=a:1,b:2")).writes().remove(1);
    assertBreaks(Promise.WHOLE_COMMITS, "2 writes were acknowledged, and 1 published");
  }

  @Test
  void aCommitThatIsAppliedInPart() {
    long commit = log.ask("commit job token=1 changes=a:1");
    reword(commit, "", "commit job token=1 changes=a:1,b:2");
    assertBreaks(Promise.WHOLE_COMMITS, "a commit of 2 changes made 1");

    reword(commit, "", "commit job token=1 changes=b:1");
    assertBreaks(Promise.WHOLE_COMMITS, "not the one that was acknowledged");

    reword(commit, "", "commit job token=1 changes=a:1 queue=q tasks=child");
    assertBreaks(Promise.WHOLE_COMMITS, "task q/child was new, and was not added");

    reword(commit, "", "commit job token=1 changes=a:1 then=finish");
    assertBreaks(Promise.WHOLE_COMMITS, "TASK_FINISHED of job was acknowledged, and not published");

    reword(commit, "", "commit job token=1 changes=a:1 then=release");
    assertBreaks(Promise.ONE_HOLDER, "token 1 of job had ended, and it is still live");
  }

  @Test
  void aCommitThatIgnoresAnExpectedVersion() {
    reword(
        log.ask("commit job token=1 changes=a:1"),
        "",
        "commit job token=1 changes=a:1|expectedVersion=3");
    assertBreaks(Promise.VERSIONS_COUNT, "expected 3");
  }

  @Test
  void aWriteThatIsWronglyMarked() {
    List<Write> writes =
        decision(log.ask("commit job token=1 changes=a:1,b:2", "write job token=1 value=3"))
            .writes();
    writes.get(2).setLastInCommit(true);
    assertBreaks(Promise.WHOLE_COMMITS, "lastInCommit true instead of null");
    writes.get(1).setLastInCommit(false);
    assertBreaks(Promise.WHOLE_COMMITS, "lastInCommit false instead of true");
    writes.get(0).setLastInCommit(true);
    assertBreaks(Promise.WHOLE_COMMITS, "lastInCommit true instead of false");
  }

  @Test
  void anotherWriteAmongACommitsWrites() {
    long position = log.ask("commit job token=1 changes=a:1,b:2", "write job token=1 value=3");
    swap(decision(position).writes(), 1, 2);
    assertBreaks(Promise.WHOLE_COMMITS, "not the one that was acknowledged");
  }

  @Test
  void aPurgesDeleteAmongACommitsWrites() {
    log.ask("acquire old holder=B", "commit old token=2 changes=k:v then=release");
    long position = log.ask("purge old", "commit job token=1 changes=a:1,b:2");
    swap(decision(position).writes(), 0, 1);
    assertBreaks(Promise.WHOLE_COMMITS, "the writes of a commit on job are not adjacent");
  }

  @Test
  void aCommitOnASetThatHasLostAMember() {
    log.ask("acquire_all resources=x,y holder=B", "revoke y");
    reword(
        log.ask("commit x token=2 changes=a:1"),
        "",
        "commit resources=x,y token=2 changes=a:1|resource=x");
    assertBreaks(
        Promise.NO_STALE_WRITE, "y was written under token 2, while the live token was none");
  }

  @Test
  void aTaskThatARefusedCommitSubmitted() {
    outcome(log.ask("commit job token=1 queue=q tasks=child")).setKind(OutcomeKind.REFUSED);
    assertBreaks(
        Promise.TASKS_END_ONCE, "TASK_SUBMITTED of q/child was published, and not acknowledged");
  }

  @Test
  void aTaskThatAStaleTokenSubmitted() {
    log.ask("transfer job holder=B");
    reword(
        log.ask("commit job token=2 queue=q tasks=child"),
        "",
        "commit job token=1 queue=q tasks=child");
    assertBreaks(Promise.NO_STALE_WRITE, "under token 1, while the live token was 2");
  }

  @Test
  void aRetryThatCommitsAgain() {
    log.askAs("same", "", "commit job token=1 queue=q tasks=a");
    LogRecord retry = log.commands.get((int) log.ask("commit job token=1 queue=q tasks=a"));
    log.commands.set(
        3, new LogRecord(3, log.time, "same".getBytes(UTF_8), Map.of(), retry.value()));
    assertBreaks(Promise.ONCE, "request same wrote again");
  }

  private static void swap(List<Write> writes, int one, int other) {
    int index = writes.get(one).getIndex();
    writes.get(one).setIndex(writes.get(other).getIndex());
    writes.get(other).setIndex(index);
    Collections.swap(writes, one, other);
  }
}
