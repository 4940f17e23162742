package io.fencelog.coordinator.server.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.dashboard.Blockers.Blocker;
import io.fencelog.coordinator.server.dashboard.Blockers.Kind;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.testing.MemoryLog;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class BlockersTest {
  private static final List<String> NAMES = List.of("a", "a/1", "a/2", "a/1/x", "ab", "b", "b/1");

  private MemoryLog log = MemoryLog.withGenesis();

  private Blocker blockerOf(String resource, String ticket) {
    var blockers = new Blockers(StateAtPosition.of(new StateQueries(log.store)), Caller.ANONYMOUS);
    return blockers.waitersFor(resource).stream()
        .filter(waiting -> ticket.equals(waiting.waiter().getTerms().getTicket()))
        .findFirst()
        .flatMap(blockers::of)
        .orElseThrow();
  }

  private ResourceDetail.Blocked blocked(String resource) {
    return ResourceDetail.Blocked.of(StateAtPosition.of(new StateQueries(log.store)), resource);
  }

  @Test
  void aWaiterIsBlockedByTheKindOfThingThatTheRulesNameWhenTheyRefuseItsRequest() {
    var random = new Random(21);
    var seen = EnumSet.noneOf(Kind.class);
    for (int round = 0; round < 600; round++) {
      log = round % 10 == 0 ? MemoryLog.withGenesis() : log;
      String name = NAMES.get(random.nextInt(NAMES.size()));
      boolean set = random.nextInt(5) == 0;
      boolean shared = !set && random.nextBoolean();
      String request =
          (set ? "acquire_all resources=c," : "acquire ")
              + "%s holder=h%s ttlMs=60000".formatted(name, random.nextInt(4))
              + (shared ? " shared=true" : "")
              + (!set && random.nextInt(3) == 0 ? " subtree=true" : "");
      Outcome first = log.ask(request + " ticket=first" + round);
      if (first.getCode() == Code.HELD) {
        assertThat(log.ask(request + " waitMs=60000 ticket=t" + round).getKind())
            .isEqualTo(OutcomeKind.QUEUED);
        Blocker blocker = blockerOf(name, "t" + round);
        boolean waiting = Boolean.TRUE.equals(first.getWaiting());
        // A set's refusal is about its first member that is not free, and a later one may be held.
        if (!set || !waiting) {
          assertThat(blocker.kind() == Kind.WAITER)
              .as("%s in round %s: %s", request, round, blocker)
              .isEqualTo(waiting);
        }
        seen.add(blocker.kind());
      } else if (!set && !shared && random.nextInt(4) == 0) {
        log.ask("release %s token=%s coolDownMs=5000".formatted(name, first.getToken()));
      }
    }
    assertThat(seen).containsExactlyInAnyOrder(Kind.LEASE, Kind.COOL_DOWN, Kind.WAITER);
  }

  @Test
  void aWaiterThatWaitsForAHoldersOwnLeaseIsNotInThatHoldersWay() {
    log.ask("acquire a/1 holder=ada");
    log.ask("acquire b holder=bob");
    log.ask("acquire a holder=tree subtree=true waitMs=60000");
    log.ask("acquire_all resources=a/2,b holder=set waitMs=60000");
    log.ask("acquire a/2 holder=ada ticket=again waitMs=60000");
    log.ask("acquire a/2 holder=cy waitMs=60000");

    assertThat(blockerOf("a/2", "again").holder()).isEqualTo("set");
    assertThat(blockerOf("a/2", "cy").holder()).isEqualTo("tree");
    assertThat(blockerOf("a/2", "set").holder()).isEqualTo("bob");
    assertThat(blockerOf("a", "tree").holder()).isEqualTo("ada");
  }

  @Test
  void aSetIsInTheWayOfASubtreeThatHoldsAnyOfItsMembers() {
    log.ask("acquire a holder=ada");
    log.ask("acquire_all resources=a,b/1,b/2 holder=set waitMs=60000");
    log.ask("acquire b holder=tree subtree=true waitMs=60000");

    assertThat(blockerOf("b", "tree"))
        .isEqualTo(new Blocker(Kind.WAITER, new Claim("b/1", false, false), "set"));
  }

  @Test
  void aPurgeIsInTheWayOfItsResourceAndOfASubtreeAbove() {
    long token = log.ask("acquire a/1 holder=ada").getToken();
    // So many entries take a purge more than the steps of this test.
    for (int n = 0; n < 5_000; n++) {
      log.ask("write a/1 token=%s key=k%s value=v".formatted(token, n));
    }
    log.ask(
        "release a/1 token=" + token,
        "purge a/1",
        "acquire a/1 holder=bob waitMs=60000",
        "acquire a holder=tree subtree=true waitMs=60000");

    var purge = new Blocker(Kind.PURGE, new Claim("a/1", false, false), null);
    assertThat(blockerOf("a/1", "bob")).isEqualTo(purge);
    assertThat(blockerOf("a", "tree")).isEqualTo(purge);
  }

  @Test
  void aQuarantineIsInTheWayOnlyUntilItEnds() {
    log = new MemoryLog();
    log.genesis(1_800_000_000_000_000L, MemoryLog.settings());
    log.ask("open waitMs=5000");
    log.ask("acquire a holder=ada waitMs=60000");
    log.ask("acquire a holder=bob waitMs=60000");
    assertThat(blockerOf("a", "bob").kind()).isEqualTo(Kind.QUARANTINE);
    assertThat(blocked("untouched").kind()).isEqualTo(Kind.QUARANTINE);

    log.pass(5_000);
    assertThat(blocked("untouched")).isNull();
    assertThat(blockerOf("a", "bob").holder()).isEqualTo("ada");
  }

  @Test
  void aKeyIsToldOfNoCoolDownOutsideItsPrefixes() {
    long token = log.ask("acquire b holder=ada").getToken();
    log.ask("release b token=%s coolDownMs=5000".formatted(token));
    log.ask("acquire_all resources=a/1,b holder=set waitMs=60000");
    assertThat(blockerOf("a/1", "set").kind()).isEqualTo(Kind.COOL_DOWN);

    var scoped = new Caller("p", true, Set.of(Verb.READ), new Scope(List.of("a/")), Set.of());
    var blockers = new Blockers(StateAtPosition.of(new StateQueries(log.store)), scoped);
    assertThat(blockers.of(blockers.waitersFor("a/1").get(0))).isEmpty();
  }
}
