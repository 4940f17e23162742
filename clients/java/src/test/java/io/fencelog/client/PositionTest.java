package io.fencelog.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.fencelog.schemas.Protocol;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PositionTest {
  @Test
  void keepsItsOrderAndSurvivesBeingSaved() {
    var rising =
        List.of(
            Position.START,
            new Position(0, 0),
            new Position(Integer.MAX_VALUE, Integer.MAX_VALUE),
            new Position(1L << 31, 0),
            new Position(Protocol.MAX_TOKEN, 0));
    assertThat(rising).isSorted();
    rising.forEach(p -> assertThat(Position.parse("\uFEFF" + p + "\r\n")).isEqualTo(p));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "7", "7:", "7:0:0", "-7:0", "7:-2", "7:4294967296", "x:0"})
  void refusesOtherText(String text) {
    assertThatIllegalArgumentException().isThrownBy(() -> Position.parse(text));
  }
}
