package io.fencelog.coordinator.server.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.coordinator.server.access.Scope;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HistoryCacheTest {
  private final HistoryCache cache = new HistoryCache(0);

  private static HistoryItem write(String resource, long at) {
    return new HistoryItem(resource, "WRITTEN", at, 0, at, 1L, "holder", "", "", at, null, null);
  }

  @Test
  void aBusyResourceKeepsItsLatestItemsAndSaysWhereTheyBegin() {
    for (int at = 1; at <= HistoryCache.MAX_ITEMS_EACH; at++) {
      cache.add(write("busy", at));
    }
    assertThat(cache.watch("busy").since()).isZero();
    cache.add(write("busy", 1_000));
    assertThat(cache.watch("busy").items()).hasSize(HistoryCache.MAX_ITEMS_EACH);
    assertThat(cache.watch("busy").since()).isEqualTo(1);
    assertThat(cache.watch("other").since()).isZero();
  }

  @Test
  void aFloodOfRetriesCountsAsOneAndCrowdsOutNothing() {
    var event = new Event();
    event.setResource("r");
    event.setToken(7L);
    event.setPrincipal("p");
    event.setHolder("ada");
    event.setKind(EventKind.EXPIRED);
    cache.add(HistoryItem.of(event));
    event.setKind(EventKind.REFUSED);
    event.setHolder(null);
    event.setCommand("WRITE");
    for (int n = 1; n <= 2 * HistoryCache.MAX_INCIDENTS; n++) {
      event.setCode(n < 5 ? Code.LEASE_ENDED : Code.STALE_TOKEN);
      event.setPosition(n);
      event.setAppendTime(n);
      cache.add(HistoryItem.of(event));
    }
    event.setPrincipal("another");
    cache.add(HistoryItem.of(event));

    List<HistoryItem> items = cache.watch("r").items();
    assertThat(items).hasSize(3);
    assertThat(items.get(1).refusal())
        .isEqualTo(
            new HistoryItem.Refusal(
                "WRITE", Code.STALE_TOKEN, new Owner("ada", "p"), 2_000, 1, "1:0"));
    assertThat(cache.incidents(Scope.ALL, Search.of("", "ada"), 9))
        .isEqualTo(new HistoryCache.Incidents(items, 3, 0));
  }

  @Test
  void othersCrowdOutAResourceOnlyIfNobodyWatchesIt() {
    cache.add(write("watched", 1));
    cache.add(write("ignored", 2));
    cache.watch("watched");
    for (int n = 0; n < HistoryCache.MAX_ITEMS; n++) {
      cache.add(write("other/" + n, 10 + n));
    }
    assertThat(cache.watch("watched"))
        .isEqualTo(new HistoryCache.Excerpt(List.of(write("watched", 1)), 0));
    assertThat(cache.watch("ignored")).isEqualTo(new HistoryCache.Excerpt(List.of(), 2));
  }

  @Test
  void noItemAfterTheTimeThatAnExcerptGivesIsEverMissing() {
    var random = new Random(8);
    Map<String, List<HistoryItem>> all = new HashMap<>();
    int incomplete = 0;
    for (int at = 1; at < 5 * HistoryCache.MAX_ITEMS; at++) {
      String resource = "r" + random.nextInt(random.nextBoolean() ? 50 : 20_000);
      List<HistoryItem> truth = all.computeIfAbsent(resource, name -> new ArrayList<>());
      if (random.nextInt(50) > 0) {
        truth.add(write(resource, at));
        cache.add(write(resource, at));
      } else {
        HistoryCache.Excerpt excerpt = cache.watch(resource);
        assertThat(excerpt.items().stream().filter(item -> item.at() > excerpt.since()).toList())
            .isEqualTo(truth.stream().filter(item -> item.at() > excerpt.since()).toList());
        incomplete += excerpt.items().size() < truth.size() ? 1 : 0;
      }
    }
    assertThat(incomplete).isGreaterThan(100);
  }
}
