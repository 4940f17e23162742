package io.fencelog.coordinator.server.dashboard;

import static io.fencelog.avro.EventKind.AT_RISK;
import static io.fencelog.avro.EventKind.EXPIRED;
import static io.fencelog.avro.EventKind.GRANTED;
import static io.fencelog.avro.EventKind.RECOVERED;
import static io.fencelog.avro.EventKind.REFUSED;
import static io.fencelog.avro.EventKind.RELEASED;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.server.access.Scope;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.junit.jupiter.api.Test;

class LeaseIndexTest {
  private final LeaseIndex index = new LeaseIndex();

  private static Event event(EventKind kind, String resource, long token, long remainingMs) {
    var event = new Event();
    event.setKind(kind);
    event.setResource(resource);
    event.setHolder("Holder-of-" + resource.charAt(0));
    event.setToken(token);
    event.setRemainingMs(remainingMs);
    return event;
  }

  @Test
  void aSearchFindsPartOfANameOrHolderInAnyCaseOrAWholeToken() {
    index.apply(event(GRANTED, "a/Plan", 41, 0));
    index.apply(event(GRANTED, "b/code", 417, 0));
    assertThat(index.page(Scope.ALL, Search.of("pLAN", ""), 0, 9).keys()).containsExactly("a/Plan");
    assertThat(index.page(Scope.ALL, Search.of("holder-of-B", ""), 0, 9).keys())
        .containsExactly("b/code");
    assertThat(index.page(Scope.ALL, Search.of("41", ""), 0, 9).keys()).containsExactly("a/Plan");
  }

  @Test
  void aSearchIgnoresAccentsAndAHolderMustMatchExactly() {
    index.apply(event(GRANTED, "a/cafe\u0301", 1, 0));
    index.apply(event(GRANTED, "b/CAF\u00c9", 2, 0));
    index.apply(event(GRANTED, "c/ΟΔΟΣ-1", 3, 0));
    for (String text : List.of("caf\u00e9", "cafe\u0301", "cafe")) {
      assertThat(index.page(Scope.ALL, Search.of(text, ""), 0, 9).matches()).isEqualTo(2);
    }
    assertThat(index.page(Scope.ALL, Search.of("Σ", ""), 0, 9).matches()).isEqualTo(1);
    assertThat(index.page(Scope.ALL, Search.of("", "Holder-of-a"), 0, 9).matches()).isEqualTo(1);
    assertThat(index.page(Scope.ALL, Search.of("", "holder-of-a"), 0, 9).matches()).isZero();
    assertThat(index.page(Scope.ALL, Search.of("", "Holder-of"), 0, 9).matches()).isZero();
  }

  @Test
  void eachSharedLeaseOfAResourceComesAndGoesByItself() {
    for (Event event :
        List.of(
            event(EventKind.GRANTED_SHARED, "doc", 1, 0),
            event(EventKind.GRANTED_SHARED, "doc", 2, 0),
            event(EventKind.GRANTED_SHARED, "doc", 3, 0),
            event(AT_RISK, "doc", 3, 5),
            event(RELEASED, "doc", 2, 0))) {
      event.setShared(true);
      index.apply(event);
    }

    var reader = new Claim("doc", true, false);
    assertThat(index.page(new Scope(List.of("doc")), Search.of("", ""), 0, 9))
        .isEqualTo(new LeaseIndex.Page(List.of(reader.key(3), reader.key(1)), 1, 2, 1, 2, 1));
    assertThat(index.page(Scope.ALL, Search.of("000", ""), 0, 9).keys()).isEmpty();
  }

  @Test
  void everyPageIsWhatSortingAllTheLeasesWouldGive() {
    var random = new Random(8);
    List<EventKind> kinds =
        List.of(GRANTED, GRANTED, AT_RISK, RECOVERED, RELEASED, EXPIRED, REFUSED);
    List<Scope> scopes =
        List.of(Scope.ALL, new Scope(List.of("c/", "a/")), new Scope(List.of("b/1")));
    Map<String, Long> deadlines = new HashMap<>();
    for (int round = 0; round < 3_000; round++) {
      String resource = "abc".charAt(random.nextInt(3)) + "/" + random.nextInt(15);
      EventKind kind = kinds.get(random.nextInt(kinds.size()));
      long remainingMs = random.nextInt(5);
      index.apply(event(kind, resource, 1_000, remainingMs));
      switch (kind) {
        case GRANTED, RECOVERED -> deadlines.put(resource, Long.MAX_VALUE);
        case AT_RISK -> deadlines.put(resource, remainingMs);
        case RELEASED, EXPIRED -> deadlines.remove(resource);
        default -> {}
      }

      Scope scope = scopes.get(random.nextInt(scopes.size()));
      String search = random.nextBoolean() ? "" : "/1";
      int skip = random.nextInt(30);
      List<Map.Entry<String, Long>> live =
          deadlines.entrySet().stream()
              .filter(lease -> scope.contains(lease.getKey()))
              .sorted(
                  Map.Entry.<String, Long>comparingByValue()
                      .thenComparing(Comparator.comparing(Map.Entry::getKey)))
              .toList();
      List<String> matches =
          live.stream().map(Map.Entry::getKey).filter(name -> name.contains(search)).toList();
      List<String> page = matches.stream().skip(skip).limit(4).toList();
      assertThat(index.page(scope, Search.of(search, ""), skip, 4))
          .isEqualTo(
              new LeaseIndex.Page(
                  page,
                  (int)
                      page.stream()
                          .filter(name -> !Objects.equals(deadlines.get(name), Long.MAX_VALUE))
                          .count(),
                  live.size(),
                  (int) live.stream().filter(lease -> lease.getValue() < Long.MAX_VALUE).count(),
                  matches.size(),
                  (int)
                      matches.stream()
                          .filter(name -> !Objects.equals(deadlines.get(name), Long.MAX_VALUE))
                          .count()));
    }
  }
}
