package io.fencelog.coordinator.tools.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.EventKind;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.tools.audit.invariants.Violation;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each test plants a fault in an honest log of tasks. */
class TaskInvariantsTest extends PlantedFaults {
  @Test
  void aSubmissionThatIsOnlyAcknowledged() {
    decision(log.ask("submit queue=q tasks=1,2")).events().remove(1);
    assertBreaks(
        Promise.TASKS_END_ONCE, "TASK_SUBMITTED of q/2 was acknowledged, and not published");
  }

  @Test
  void aTaskThatIsAddedTwice() {
    log.ask("submit queue=q tasks=1");
    long again = log.ask("submit queue=other tasks=1");
    reword(again, "", "submit queue=q tasks=1");
    event(again).setResource("q/1");
    assertBreaks(Promise.TASKS_END_ONCE, "TASK_SUBMITTED came for q/1 while that task was waiting");
  }

  @Test
  void aValueThatChanges() {
    log.ask("submit queue=q tasks=1:this");
    outcome(log.ask("acquire_task queue=q holder=A")).setValue(UTF_8.encode("that"));
    assertBreaks(Promise.TASKS_END_ONCE, "not as the task that was submitted");
  }

  @Test
  void aTaskThatARefusedCommitFinished() {
    start("1");
    outcome(log.ask("commit q/1 token=1 then=finish")).setKind(OutcomeKind.REFUSED);
    assertBreaks(
        Promise.TASKS_END_ONCE, "TASK_FINISHED of q/1 was published, and not acknowledged");
  }

  @Test
  void aTaskThatAStaleTokenFinished() {
    start("1");
    log.ask("revoke q/1", "acquire_task queue=q holder=B");
    reword(log.ask("commit q/1 token=2 then=finish"), "", "commit q/1 token=1 then=finish");
    assertBreaks(Promise.NO_STALE_WRITE, "under token 1, while the live token was 2");
  }

  @Test
  void aTaskThatIsFinishedTwice() {
    start("1");
    log.ask("commit q/1 token=1 then=finish", "acquire q/1 holder=B");
    long again = log.ask("commit q/1 token=2 then=release");
    reword(again, "", "commit q/1 token=2 then=finish");
    event(again).setKind(EventKind.TASK_FINISHED);
    assertBreaks(Promise.TASKS_END_ONCE, "TASK_FINISHED came for q/1 while that task was finished");
  }

  @ParameterizedTest
  @CsvSource({"finish, finished", "release, failed"})
  void aTaskThatIsGrantedAfterItsEnd(String then, String state) {
    start("1|maxAttempts=1");
    log.ask("commit q/1 token=1 then=" + then);
    event(log.ask("acquire q/1 holder=B")).setAttempt(2);
    assertBreaks(Promise.TASKS_END_ONCE, "task q/1 was granted while it was " + state);
  }

  @Test
  void aRetryOfATaskThatFinished() {
    start("1");
    log.ask("commit q/1 token=1 then=finish");
    long retry = log.ask("retry q/1");
    outcome(retry).setKind(OutcomeKind.RETRIED);
    event(retry).setKind(EventKind.TASK_RETRIED);
    assertBreaks(Promise.TASKS_END_ONCE, "TASK_RETRIED came for q/1 while that task was finished");
  }

  @Test
  void anAttemptBeyondTheMaximum() {
    reword(
        start("1|maxAttempts=2"),
        "",
        "submit queue=q tasks=1|maxAttempts=1",
        "acquire_task queue=q holder=A");
    log.ask("release q/1 token=1");
    assertBreaks(Promise.ATTEMPTS_COUNT, "task q/1 did not fail at the end of its last attempt");
  }

  @Test
  void aFailureWithAttemptsLeft() {
    reword(start("1|maxAttempts=1"), "", "submit queue=q tasks=1", "acquire_task queue=q holder=A");
    log.ask("release q/1 token=1");
    assertBreaks(Promise.ATTEMPTS_COUNT, "task q/1 failed without the end of its last attempt");
  }

  @ParameterizedTest
  @CsvSource({"1, GRANTED, finish", "2, TASK_FINISHED, finish", "2, TASK_FAILED, release"})
  void aMisnumberedEvent(long position, EventKind kind, String then) {
    start("1|maxAttempts=1");
    log.ask("commit q/1 token=1 then=" + then);
    event(position, kind).setAttempt(2);
    assertBreaks(Promise.ATTEMPTS_COUNT, "attempt 1 of q/1 was given the number 2");
  }

  @Test
  void aTransferThatIsToldAsANewAttempt() {
    start("1");
    log.ask("transfer q/1 holder=B");
    outcome(log.ask("acquire_handed holder=B")).setAttempt(2);
    assertBreaks(Promise.ATTEMPTS_COUNT, "attempt 1 of q/1 was given the number 2");
  }

  @Test
  void anUnconfirmedOfferThatCounts() {
    log.ask("acquire_task queue=q holder=A waitMs=1000", "submit queue=q tasks=1");
    log.ask("revoke q/1");
    event(log.ask("acquire_task queue=q holder=B")).setAttempt(2);
    assertBreaks(Promise.ATTEMPTS_COUNT, "attempt 1 of q/1 was given the number 2");
  }

  @Test
  void aWithdrawnAcquireThatCounts() {
    start("1");
    reword(log.ask("release q/1 token=1"), "", "release queue=q ticket=A");
    outcome(2).setResource("q/1");
    log.ask("acquire_task queue=q holder=B");
    assertBreaks(Promise.ATTEMPTS_COUNT, "attempt 1 of q/1 was given the number 2");
  }

  @Test
  void aGrantBeforeTheDelayIsOver() {
    reword(log.ask("submit queue=q tasks=1"), "", "submit queue=q tasks=1|delayMs=1000");
    log.time += 999;
    log.ask("acquire_task queue=q holder=A");
    assertBreaks(Promise.NOT_EARLY, "task q/1 was granted with 1 ms of its delay left");
  }

  @ParameterizedTest
  @CsvSource({
    "state=ready|attempts=2, attempt 3 of q/1 was given the number 1",
    "state=delayed|delayMs=500, 500 ms of its delay left",
    "state=finished|endedAt=1, granted while it was finished"
  })
  void aRestoredTaskThatStartsAfresh(String saved, String how) throws Violation {
    var restored = new RecordedLog(1_000);
    String restore = "restore_task queue=q task=1:v|maxAttempts=5|";
    restored.ask(restore + "state=ready");
    restored.ask("open", "acquire_task queue=q holder=A");
    judge(restored);

    byte[] value = MemoryLog.framed("", List.of(Commands.parse(restore + saved)));
    restored.commands.set(1, new LogRecord(1, restored.time, "r".getBytes(UTF_8), Map.of(), value));
    assertThatThrownBy(() -> judge(restored)).hasMessageContaining(how);
  }

  /** Submits a task and grants it, under token 1. */
  private long start(String task) {
    return log.ask("submit queue=q tasks=" + task, "acquire_task queue=q holder=A");
  }
}
