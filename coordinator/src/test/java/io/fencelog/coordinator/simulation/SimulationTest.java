package io.fencelog.coordinator.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulationTest {
  @Test
  void noSeedBreaksAPromiseThoughEveryKindOfTroubleOccurs() {
    assertThat(Simulation.run(0, 500, Bug.NONE))
        .containsKeys(
            "WRITTEN",
            "STALE_TOKEN",
            "LEASE_ENDED",
            "HELD",
            "RECOVERED",
            "EXPIRED",
            "MAX_HOLD",
            "UNCONFIRMED",
            "REVOKED",
            "TRANSFERRED",
            "granted by ACQUIRE_ANY",
            "granted by ACQUIRE_ALL",
            "granted by ACQUIRE_HANDED",
            "switches",
            "started on an offer",
            "sent again under its key",
            "decided again after a crash");
  }

  @Test
  void aSeedAlwaysGivesTheSameRun() {
    assertThat(Simulation.run(7, 5, Bug.NONE)).isEqualTo(Simulation.run(7, 5, Bug.NONE));
  }

  @ParameterizedTest
  @CsvSource({
    "NO_TOKEN_CHECK, no stale write",
    "REUSED_TOKEN, tokens rise",
    "FORGOTTEN_REQUEST_ID, once|an answer is final",
    "DEADLINE_FROM_REPLY, a believer holds|one believer",
    "OFFER_OUTLASTS_ITS_TERMS, a believer holds|one believer",
  })
  void aPlantedBugIsCaught(Bug bug, String invariants) {
    assertThatThrownBy(() -> Simulation.run(0, 500, bug))
        .hasMessageFindingMatch("^seed \\d+ .* ms: (" + invariants + "): ");
  }
}
