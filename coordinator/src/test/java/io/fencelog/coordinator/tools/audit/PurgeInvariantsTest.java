package io.fencelog.coordinator.tools.audit;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each test plants a fault in an honest log in which the resource "old" can be purged. */
class PurgeInvariantsTest extends PlantedFaults {
  @BeforeEach
  void work() {
    log.ask("acquire old holder=A", "commit old token=1 changes=a:1,b:2 then=release");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          acquire q/1 holder=B;;                              q/1 was purged while token 2 was live
          acquire q/1 holder=B; release q/1 token=2 coolDownMs=9; 9 ms of its cool-down left
          submit queue=q tasks=1;;                            task q/1 was purged while it was waiting
          """)
  void aPurgeOfWhatIsNotOver(String first, String second, String how) {
    log.ask(first);
    log.ask(requireNonNullElse(second, "tick"));
    long purge = log.ask("purge old");
    reword(purge, "", "purge q/1");
    event(purge).setResource("q/1");
    assertBreaks(Promise.SAFE_PURGES, how);
  }

  @ParameterizedTest
  @ValueSource(strings = {"purge other", "purge prefix=other"})
  void aPurgeOfWhatWasNotAskedFor(String asked) {
    reword(log.ask("purge old"), "", asked);
    assertBreaks(Promise.SAFE_PURGES, "old was purged without being asked for");
  }

  @Test
  void aPurgeOfATaskThatFinishedTooLate() {
    log.ask(
        "submit queue=q tasks=1",
        "acquire_task queue=q holder=B",
        "commit q/1 token=2 then=finish");
    reword(log.ask("purge q/1"), "", "purge q/1 finishedBefore=" + log.time);
    assertBreaks(Promise.SAFE_PURGES, "q/1 is no task that ended before");
  }

  @Test
  void aPurgeThatIsOnlyAcknowledged() {
    outcome(log.ask("purge prefix=old")).setPurged(2);
    assertBreaks(Promise.SAFE_PURGES, "1 purges were acknowledged, and not published");
  }

  @Test
  void aPurgeThatLeavesAnEntry() {
    decision(log.ask("purge old")).writes().remove(1);
    log.ask("acquire old holder=B");
    assertBreaks(Promise.SAFE_PURGES, "old was used again while its purge had 1 entries left");
  }

  @Test
  void aDeleteThatIsNotThePurges() {
    Write delete = write(log.ask("purge old"));
    delete.setVersion(1L);
    assertBreaks(Promise.VERSIONS_COUNT, "from version 1 to 1");
    delete.setToken(1L);
    assertBreaks(
        Promise.SAFE_PURGES, "under token 1 is not marked as that of the purge at position 2");
    delete.setKey("absent");
    assertBreaks(Promise.SAFE_PURGES, "did something other than delete an entry");
  }

  @Test
  void aTokenThatIsNotAboveThePurge() {
    log.ask("purge old");
    event(log.ask("acquire old holder=B")).setToken(2L);
    assertBreaks(Promise.TOKENS_RISE, "old was granted under token 2, after 2");
  }

  @Test
  void aPurgeUnderTheTokenOfALease() {
    long position = log.ask("acquire new holder=B", "release new token=2", "purge old");
    reword(position, "", "acquire new holder=B", "release new token=2", "purge new");
    event(position, EventKind.PURGED).setResource("new");
    assertBreaks(Promise.TOKENS_RISE, "new was purged under token 2, after 2");
  }

  @Test
  void aVersionThatOutlivesThePurge() {
    log.ask("purge old");
    log.ask("acquire old holder=B");
    long position = log.ask("write old key=a value=x token=3");
    write(position).setVersion(3L);
    outcome(position).setVersion(3L);
    assertBreaks(Promise.VERSIONS_COUNT, "from version 0 to 3");
  }
}
