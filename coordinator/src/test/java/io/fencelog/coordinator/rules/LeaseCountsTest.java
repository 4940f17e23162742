package io.fencelog.coordinator.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.state.Lease;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeaseCountsTest {
  private final MemoryLog log = MemoryLog.withGenesis();

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void itAlwaysAgreesWithAScanOfTheState(int seed) {
    var random = new Random(seed);
    List<List<Integer>> seen = new ArrayList<>();
    for (int step = 0; step < 1_500; step++) {
      if (random.nextInt(50) == 0) {
        log.failOver();
      }
      log.brokerTime += random.nextInt(40);
      log.ask(command(random, step));

      LeaseCounts leaseCounts = log.rules().leaseCounts();
      var counted =
          List.of(
              leaseCounts.leases(),
              leaseCounts.atRisk(),
              leaseCounts.inGrace(),
              leaseCounts.waiters());
      assertThat(counted).as("after step %d", step).isEqualTo(scan());
      assertThat(leaseCounts.firstWarned(3)).isEqualTo(warned().stream().limit(3).toList());
      assertThat(leaseCounts.warned()).isEqualTo(warned().size());
      seen.add(counted);
    }
    assertThat(seen).as("a moment with some of each").anyMatch(counts -> !counts.contains(0));
  }

  private String command(Random random, int step) {
    String resource = "r" + random.nextInt(12);
    Lease lease = State.in(log.store).leases().get(resource);
    long token = lease == null ? 1 : lease.getToken();
    String terms =
        "%s holder=h%d ttlMs=%d graceMs=400".formatted(resource, step, random.nextInt(100, 900));
    return switch (random.nextInt(16)) {
      case 12 -> "acquire_any resources=other," + terms;
      case 13 -> "acquire_all resources=other," + terms;
      case 14 -> "renew resources=other," + resource + " token=" + token;
      case 15 -> "acquire_handed holder=h" + (step - 1) + " ticket=t" + step;
      case 0, 1 -> "acquire " + terms;
      case 2 -> "acquire " + terms + " maxHoldMs=" + random.nextInt(100, 1_200);
      case 3 -> "acquire " + terms + " waitMs=700";
      case 4 -> "release " + resource + " token=" + token;
      case 5 -> "revoke " + resource + " reason=because";
      case 6 -> "transfer " + terms + " reason=because";
      case 7, 8 -> "tick";
      default -> "renew " + resource + " token=" + token;
    };
  }

  private List<String> warned() {
    Map<String, Long> deadlines = new TreeMap<>();
    State.in(log.store)
        .leases()
        .forEach(
            (name, lease) -> {
              if (lease.getAtRisk()) {
                deadlines.put(name, lease.getDeadline());
              }
            });
    return deadlines.keySet().stream().sorted(Comparator.comparing(deadlines::get)).toList();
  }

  private List<Integer> scan() {
    State state = State.in(log.store);
    long now = log.rules().progress().orElseThrow().getLogTime();
    List<String> states = new ArrayList<>();
    state.leases().forEach((name, lease) -> states.add(LeaseTimeline.state(lease, now).name()));
    List<String> waiters = new ArrayList<>();
    state.waiters().forEach((key, waiter) -> waiters.add(key));
    return List.of(
        states.size(),
        (int) states.stream().filter("AT_RISK"::equals).count(),
        (int) states.stream().filter("GRACE"::equals).count(),
        waiters.size());
  }
}
