package io.fencelog.coordinator.failover;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Balancers in a model of the consumer groups, in which a claim is granted at once. */
class BalancerTest {
  private final List<Instance> instances = new ArrayList<>();

  /** For each namespace, the instance that decides it. */
  private int[] owners = {};

  private int moves;
  private int refusedClaims;
  private boolean claimsAreGranted = true;
  private boolean copiesAreCurrent = true;
  private long now;

  private final class Copy implements Balancer.Candidate {
    private final int instance;
    private final int namespace;
    private boolean standby;
    private RoleClaim claim = RoleClaim.NONE;

    Copy(int instance, int namespace) {
      this.instance = instance;
      this.namespace = namespace;
    }

    @Override
    public boolean isActive() {
      return owners[namespace] == instance;
    }

    @Override
    public boolean isStandby() {
      return standby;
    }

    @Override
    public boolean isCurrent() {
      return standby && copiesAreCurrent;
    }

    @Override
    public int activesOfPeer() {
      return actives(owners[namespace]);
    }

    @Override
    public void claim(RoleClaim role) {
      standby |= role == RoleClaim.STANDBY;
      if (role == RoleClaim.ACTIVE && claim != role) {
        assertThat(isCurrent()).isTrue();
        if (claimsAreGranted) {
          owners[namespace] = instance;
          moves++;
        } else {
          refusedClaims++;
        }
      }
      claim = role;
    }
  }

  private record Instance(Balancer balancer, List<Balancer.Candidate> copies) {}

  private int actives(int instance) {
    return (int) Arrays.stream(owners).filter(owner -> owner == instance).count();
  }

  private void start(int count, String ownerOfEach) {
    owners = ownerOfEach.chars().map(digit -> digit - '0').toArray();
    for (int i = 0; i < count; i++) {
      List<Balancer.Candidate> copies = new ArrayList<>();
      for (int namespace = 0; namespace < owners.length; namespace++) {
        copies.add(new Copy(i, namespace));
      }
      instances.add(new Instance(new Balancer(), copies));
    }
  }

  private void run(int seconds) {
    for (int i = 0; i < seconds; i++) {
      now += 1_000;
      instances.forEach(instance -> instance.balancer().check(instance.copies(), now));
    }
  }

  @ParameterizedTest
  @CsvSource({"2, 00000, 2", "2, 01010, 0", "2, 0, 0", "3, 00011, 1", "3, 000000, 4", "4, 012, 0"})
  void theRolesSpreadInTheFewestMoves(int count, String ownerOfEach, int expectedMoves) {
    start(count, ownerOfEach);
    run(3_600);
    var loads = IntStream.range(0, count).map(this::actives).summaryStatistics();
    assertThat(loads.getMax() - loads.getMin()).isLessThanOrEqualTo(1);
    assertThat(moves).isEqualTo(expectedMoves);
  }

  @Test
  void nothingMovesAtOnceOrToACopyThatIsBehind() {
    start(2, "00");
    run(5);
    assertThat(moves).isZero();
    copiesAreCurrent = false;
    run(600);
    assertThat(moves).isZero();
    copiesAreCurrent = true;
    run(1);
    assertThat(moves).isOne();
  }

  @Test
  void anInstanceThatKeepsLosingItsRoleTakesItBackEverMoreSeldom() {
    start(2, "00");
    for (int i = 0; i < 120; i++) {
      run(30);
      Arrays.fill(owners, 0);
    }
    assertThat(moves).isBetween(10, 20);
  }

  @Test
  void aClaimThatTheGroupIgnoresIsRepeatedEverMoreSeldom() {
    claimsAreGranted = false;
    start(2, "00");
    run(3_600);
    assertThat(refusedClaims).isBetween(10, 20);
  }
}
