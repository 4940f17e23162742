package io.fencelog.coordinator.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Shows that the simulation's invariants can fail. */
class PlantedBugsTest {
  /** Where to begin the search for the bugs that few seeds show. It only saves time. */
  private static final Map<Bug, Long> FIRST_SEEDS =
      Map.of(
          Bug.FORGOTTEN_COOL_DOWN, 119L,
          Bug.LOST_TASK, 303L,
          Bug.BELIEF_AFTER_A_REFUSED_RELEASE, 1_972L,
          Bug.FORGOTTEN_READERS, 58L);

  @ParameterizedTest
  @CsvSource({
    "NO_TOKEN_CHECK, no stale write",
    "REUSED_TOKEN, tokens rise",
    "FORGOTTEN_REQUEST_ID, once|an answer is final",
    "DEADLINE_FROM_REPLY, a believer holds|no two beliefs conflict",
    "OFFER_OUTLASTS_ITS_TERMS, a believer holds|no two beliefs conflict",
    "HALF_A_COMMIT, a commit is whole",
    "CHILDREN_OF_A_REFUSED_COMMIT, no child without its parent's result",
    "FINISH_BY_A_STALE_TOKEN, 'finished once, by its holder'",
    "ONE_ATTEMPT_TOO_MANY, attempts are counted",
    "EVERY_GRANT_IS_AN_ATTEMPT, attempts are counted",
    "IGNORED_DELAY, no grant before its time",
    "LATE_TO_THE_QUEUE, tasks go in order",
    "FORGOTTEN_COOL_DOWN, no grant before its time",
    "UNLISTED_FAILURE, lists agree",
    "NO_TOKEN_CHECK_IN_A_COMMIT, no stale write",
    "LOST_TASK, no task is lost|tasks go in order",
    "PURGE_TAKES_ANY_TASK, a purge spares what is in use",
    "PURGE_KEEPS_VALUES, a purge leaves no row",
    "BELIEF_DURING_THE_LAST_COMMIT, a believer holds|no two beliefs conflict",
    "BELIEF_AFTER_A_REFUSED_RELEASE, a believer holds|no two beliefs conflict",
    "IGNORED_SUBTREE, no two leases conflict",
    "FORGOTTEN_READERS, no two leases conflict",
    "REUSED_TOKEN, tokens rise across names",
    "EVERY_LEASE_IS_A_SUBTREE, a write is under an exclusive lease that covers it",
    "EVERY_LEASE_IS_EXCLUSIVE, a write is under an exclusive lease that covers it",
    "LAST_COME_FIRST_SERVED, nobody is passed",
    "ONE_PRINCIPAL, nobody is passed",
    "EVERY_LEASE_IS_EXCLUSIVE, nobody is refused for nothing",
    "NO_NESTED_ACQUIRES, nobody is refused for nothing",
    "LOST_WAKE_UP, nobody waits for nothing",
    "ENDLESS_TICKS, no ticks for nothing",
  })
  void aPlantedBugIsCaught(Bug bug, String invariants) {
    var caught = Pattern.compile("^seed \\d+ .* ms: (" + invariants + "): ");

    // A bug may break several invariants, and a run reports only the first.
    assertThat(
            LongStream.range(FIRST_SEEDS.getOrDefault(bug, 0L), 10_000)
                .mapToObj(seed -> catchThrowable(() -> Simulation.run(seed, 1, bug)))
                .anyMatch(
                    failure -> failure != null && caught.matcher(failure.getMessage()).find()))
        .isTrue();
  }
}
