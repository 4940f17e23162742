package io.fencelog.coordinator.server.http.limits;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BudgetTest {
  private final Budget budget = new Budget("things", 160, true);

  @Test
  void aPrincipalGetsThreeQuartersOfWhatTheOthersLeave() {
    assertThat(budget.tryClaim("a", 120)).isNotNull();
    assertThat(budget.tryClaim("a", 1)).isNull();
    assertThat(budget.tryClaim("b", 30)).isNotNull();
    assertThat(budget.tryClaim("b", 1)).isNull();
    assertThat(budget.tryClaim("c", 7)).isNotNull();

    assertThat(budget.shed("a")).isEqualTo(new Shed("things", true));
    assertThat(budget.shed("d")).isEqualTo(new Shed("things", false));
  }

  @Test
  void withoutKeysTheOnePrincipalGetsAllAndTheServerIsWhatIsFull() {
    var whole = new Budget("things", 160, false);
    whole.take("", 100);

    assertThat(whole.tryClaim("", 60)).isNotNull();
    assertThat(whole.tryClaim("", 1)).isNull();
    assertThat(whole.shed("").ownShare()).isFalse();
  }

  @Test
  void aClaimOfAnySizeFitsIntoAnIdleBudget() {
    assertThat(budget.claim("a", 1_000)).isCompleted();
  }

  @Test
  void roomGoesToThePrincipalThatHoldsLeastHoweverLongAnotherHasWaited() {
    Budget.Claim held = budget.take("greedy", 120);
    var more = budget.claim("greedy", 10);
    var large = budget.claim("modest", 60);

    held.shrinkTo(100);
    assertThat(more).isNotDone();
    held.shrinkTo(80);

    assertThat(large).isCompleted();
    assertThat(more).isNotDone();
  }

  @Test
  void aClaimThatWasGivenUpHoldsNothingAndBlocksNobody() {
    Budget.Claim held = budget.take("a", 100);
    var large = budget.claim("a", 100);
    var small = budget.claim("a", 10);
    assertThat(small).isNotDone();

    large.cancel(false);

    assertThat(small).isCompleted();
    small.join().release();
    held.release();
    held.release();
    assertThat(budget.tryClaim("a", 120)).isNotNull();
    assertThat(budget.tryClaim("a", 1)).isNull();
  }
}
