package io.fencelog.coordinator.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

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
            "granted by ACQUIRE_TASK",
            "TASK_FINISHED",
            "commits",
            "PURGED",
            "pages of tasks",
            "pages of leases",
            "TASK_FAILED",
            "TASK_RETRIED",
            "COOL_DOWN_ENDED",
            "VERSION_CONFLICT",
            "DELETED",
            "tasks withdrawn",
            "tasks transferred",
            "tasks passed over",
            "grants that were no attempt, UNCONFIRMED",
            "granted after a purge",
            "switches",
            "switches while someone waited",
            "granted beside another reader",
            "offered: exclusive set",
            "offered: exclusive subtree",
            "offered: exclusive subtree set",
            "offered: shared",
            "offered: shared subtree",
            "lapsed: exclusive set",
            "withdrawn: exclusive set",
            "refused for an earlier waiter",
            "passed by a transfer",
            "passed by a nested acquire",
            "passed by a nested acquire that had waited",
            "written beneath a subtree",
            "transferred: exclusive subtree",
            "revoked: shared",
            "cool-downs: exclusive subtree",
            "pages of leases on a name",
            "steps in which a subtree kept the queue from a worker",
            "started on an offer",
            "sent again under its key",
            "decided again after a crash");
  }

  @Test
  void aSeedAlwaysGivesTheSameRun() {
    assertThat(Simulation.run(7, 5, Bug.NONE)).isEqualTo(Simulation.run(7, 5, Bug.NONE));
  }
}
