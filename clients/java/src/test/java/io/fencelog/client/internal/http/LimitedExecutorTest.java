package io.fencelog.client.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LimitedExecutorTest {
  private final List<Runnable> threads = new ArrayList<>();
  private final List<String> ran = new ArrayList<>();
  private final LimitedExecutor executor = new LimitedExecutor(threads::add, 2);

  private void submit(String... names) {
    for (String name : names) {
      executor.execute(() -> ran.add(name));
    }
  }

  @Test
  void tasksPastTheLimitRunInOrderOnAThreadThatComesFree() {
    submit("a", "b", "c", "d");
    assertThat(threads).hasSize(2);
    threads.get(1).run();
    assertThat(ran).containsExactly("b", "c", "d");
  }

  @Test
  void aThreadThatEndsLeavesItsPlaceToAnother() {
    submit("a", "b");
    threads.get(0).run();
    submit("c", "d");
    assertThat(threads).hasSize(3);
  }
}
