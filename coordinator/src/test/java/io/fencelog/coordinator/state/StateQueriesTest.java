package io.fencelog.coordinator.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.state.Selection.Page;
import io.fencelog.coordinator.state.Selection.Row;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.state.Lease;
import java.util.List;
import org.junit.jupiter.api.Test;

class StateQueriesTest {
  private final MemoryLog log = MemoryLog.withGenesis();
  private final StateQueries state = new StateQueries(log.store);

  @Test
  void pagesRunAcrossPrefixesAndOnlyOneThatHasASuccessorGivesACursor() {
    for (String name : List.of("a/1", "a/2", "b/1", "c/1", "c/2", "c/3")) {
      log.ask("acquire " + name + " holder=" + (name.equals("c/2") ? "other" : "me"));
    }
    Selection<Lease> mine =
        state
            .leases()
            .under(List.of("a/", "c/"))
            .where(row -> row.value().getTerms().getHolder().equals("me"));

    Page<Lease> first = mine.page(2);
    assertThat(first.rows()).extracting(Row::resource).containsExactly("a/1", "a/2");
    Page<Lease> second = mine.after(first.cursor()).page(2);
    assertThat(second.rows()).extracting(Row::resource).containsExactly("c/1", "c/3");
    assertThat(second.cursor()).isNull();
    assertThat(mine.page(0).rows()).isEmpty();
    assertThat(mine.count(1)).isEqualTo(1);
    assertThat(mine.count(10)).isEqualTo(4);
  }

  @Test
  void aResourcesRowsDoNotIncludeThoseOfALongerName() {
    for (String name : List.of("job", "job2")) {
      long token = log.ask("acquire " + name + " holder=me").getToken();
      for (String key : List.of("", "a", "b")) {
        log.ask("write %s token=%d key=%s value=x".formatted(name, token, key));
      }
      log.ask("acquire " + name + " holder=next waitMs=1000");
    }
    assertThat(state.entries("job", "").page(9).rows())
        .extracting(Row::key)
        .containsExactly("", "a", "b");
    assertThat(state.entries("job", "a").page(1).next().key()).isEqualTo("b");
    assertThat(state.entries().page(4).rows())
        .extracting(Row::resource)
        .containsExactly("job", "job", "job", "job2");
    assertThat(state.countWaiters(List.of("job"), 10)).containsEntry("job", 1);
    assertThat(state.waiter("job", "", "next")).isNotNull();
  }
}
