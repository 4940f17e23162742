package io.fencelog.coordinator.server.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.state.Entry;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

class EntryRowTest {
  private static EntryRow row(byte[] value) {
    return EntryRow.of("k", new Entry(2L, ByteBuffer.wrap(value), 7L, 9L, 0));
  }

  @Test
  void longTextIsCutBetweenCharacters() {
    String start = "a".repeat(EntryRow.TEXT_BYTES - 1);
    assertThat(row((start + "€").getBytes(UTF_8)))
        .isEqualTo(new EntryRow("k", 2, 7, EntryRow.TEXT_BYTES + 2, start, null, true));
  }

  @Test
  void whatIsNotTextIsShownInHexadecimal() {
    assertThat(row(new byte[] {'a', (byte) 0xe2}).hex()).isEqualTo("61 e2");
    assertThat(row(new byte[] {0, 1}).hex()).isEqualTo("00 01");
    assertThat(row("two\nlines".getBytes(UTF_8)).hex()).isNull();
  }

  @Test
  void textWithSomeControlCharactersIsStillText() {
    for (String text : List.of("a\0", "\033[31mred\033[0m", "page\fbreak")) {
      assertThat(row(text.getBytes(UTF_8)).text()).isEqualTo(text);
    }
  }

  @Test
  void aDeletedEntryDiffersFromAnEmptyOne() {
    assertThat(row(new byte[0]).bytes()).isZero();
    assertThat(EntryRow.of("k", new Entry(2L, null, 7L, 9L, 0)).bytes()).isNull();
  }
}
