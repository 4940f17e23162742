package io.fencelog.coordinator.server.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HistoryCacheTest {
  private final HistoryCache journal = new HistoryCache(0);

  private static HistoryItem write(String resource, long at) {
    return new HistoryItem(resource, "WRITTEN", at, 0, at, 1L, "holder", "", at, null);
  }

  @Test
  void aBusyResourceKeepsItsLatestMarksAndSaysWhereTheyBegin() {
    for (int at = 1; at <= HistoryCache.MAX_MARKS_EACH; at++) {
      journal.add(write("busy", at));
    }
    assertThat(journal.watch("busy").since()).isZero();
    journal.add(write("busy", 1_000));
    assertThat(journal.watch("busy").marks()).hasSize(HistoryCache.MAX_MARKS_EACH);
    assertThat(journal.watch("busy").since()).isEqualTo(1);
    assertThat(journal.watch("other").since()).isZero();
  }

  @Test
  void othersCrowdOutAResourceOnlyIfNobodyWatchesIt() {
    journal.add(write("watched", 1));
    journal.add(write("ignored", 2));
    journal.watch("watched");
    for (int n = 0; n < HistoryCache.MAX_MARKS; n++) {
      journal.add(write("other/" + n, 10 + n));
    }
    assertThat(journal.watch("watched"))
        .isEqualTo(new HistoryCache.Excerpt(List.of(write("watched", 1)), 0));
    assertThat(journal.watch("ignored")).isEqualTo(new HistoryCache.Excerpt(List.of(), 2));
  }

  @Test
  void noMarkAfterTheTimeThatAnExcerptGivesIsEverMissing() {
    var random = new Random(8);
    Map<String, List<HistoryItem>> all = new HashMap<>();
    int incomplete = 0;
    for (int at = 1; at < 5 * HistoryCache.MAX_MARKS; at++) {
      String resource = "r" + random.nextInt(random.nextBoolean() ? 50 : 20_000);
      List<HistoryItem> truth = all.computeIfAbsent(resource, name -> new ArrayList<>());
      if (random.nextInt(50) > 0) {
        truth.add(write(resource, at));
        journal.add(write(resource, at));
      } else {
        HistoryCache.Excerpt excerpt = journal.watch(resource);
        assertThat(excerpt.marks().stream().filter(mark -> mark.at() > excerpt.since()).toList())
            .isEqualTo(truth.stream().filter(mark -> mark.at() > excerpt.since()).toList());
        incomplete += excerpt.marks().size() < truth.size() ? 1 : 0;
      }
    }
    assertThat(incomplete).isGreaterThan(100);
  }
}
