package io.fencelog.cli.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.TypeConversionException;

class DurationConverterTest {
  private final DurationConverter converter = new DurationConverter();

  @ParameterizedTest
  @CsvSource({
    "0, 0",
    "500ms, 500",
    "30S, 30000",
    "1m30s, 90000",
    "1h 30m, 5400000",
    "2 minutes, 120000",
    ".5s, 500",
    "1.5h, 5400000",
    "7d, 604800000",
    "0.1ms, 1"
  })
  void readsWhatPeopleType(String typed, long millis) {
    assertThat(converter.convert(typed).toMillis()).isEqualTo(millis);
  }

  @ParameterizedTest
  @CsvSource({
    "30, such as 30s or 30ms",
    "1.5, needs a unit",
    "1m30, not a duration",
    "-5s, not a duration",
    "'', not a duration",
    "'1,5s', not a duration",
    "1.2.3s, not a duration",
    "3 months, not a duration",
    "99999999999999999999d, longer than"
  })
  void saysWhatIsWrong(String typed, String message) {
    assertThatThrownBy(() -> converter.convert(typed))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining(message);
  }
}
