package io.fencelog.coordinator.server.http.sse;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.client.Position;
import io.fencelog.coordinator.server.access.Scope;
import java.util.List;
import org.junit.jupiter.api.Test;

class WindowTest {
  private final Window window = new Window(at(10), 350_000);

  private static Position at(long position) {
    return new Position(position, 0);
  }

  private void add(long position, String resource, int bytes) {
    window.add(new Window.Frame(at(position), resource, new byte[bytes]));
  }

  @Test
  void aReaderIsServedOnlyIfNothingAfterItsPlaceHasLeft() {
    assertThat(window.read(at(9), Scope.ALL)).isNull();
    for (int position = 11; position <= 15; position++) {
      add(position, "r", 100_000);
    }
    assertThat(window.read(at(11), Scope.ALL)).isNull();
    assertThat(window.read(at(12), Scope.ALL).end().after()).isEqualTo(at(13));
  }

  @Test
  void anEmptiedTopicServesNewReadersButNotOnesThatMayHaveMissedARecord() {
    var emptied = Window.ofEmptiedTopic(at(10), 1_000);
    assertThat(emptied.covers(at(10))).isTrue();
    assertThat(emptied.covers(Position.START)).isTrue();
    assertThat(emptied.covers(at(8))).isFalse();

    emptied.add(new Window.Frame(at(8), "committed late", new byte[10]));
    assertThat(emptied.covers(at(8))).isTrue();
    assertThat(emptied.covers(at(7))).isFalse();

    emptied.add(new Window.Frame(at(11), "too large to keep both", new byte[500]));
    assertThat(emptied.covers(Position.START)).isFalse();
  }

  @Test
  void aReaderMovesPastWhatIsNotForItButNotPastWhatDidNotFit() {
    add(11, "mine", 10);
    add(12, "other", 20);
    add(13, "", 40);
    add(14, "mine", 100_000);
    Chunk chunk = window.read(at(10), new Scope(List.of("mine")));
    assertThat(chunk.size()).isEqualTo(10);
    assertThat(chunk.end().after()).isEqualTo(at(13));
  }
}
