package io.fencelog.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The comparison of versions. {@code .ci/check.d/versions} tries the real old jars. */
class LibraryVersionTest {
  @Test
  void findsTheVersionsOnTheClassPath() {
    assertThat(LibraryVersion.kafkaClients().version()).matches("\\d+\\.\\d+\\.\\d+");
    assertThat(LibraryVersion.avro().version())
        .isEqualTo(Schema.class.getPackage().getImplementationVersion());
  }

  @Test
  void believesTheClassesWhenAFatJarHasAnotherCopysVersionFile() {
    assertThat(LibraryVersion.avro().hasNewClass()).isTrue();
    assertThat(LibraryVersion.kafkaClients().hasNewClass()).isTrue();
    assertThatCode(LibraryVersion.kafkaClients("2.8.2", true)::requireSupported)
        .doesNotThrowAnyException();
  }

  @ParameterizedTest
  @CsvSource({"3.5.2, 3.6", "2.8.2, 3.6", "0.11.0.3, 3.6", "7.5.1-ccs, 7.6", "6.2.0-ce, 7.6"})
  void refusesAnOlderOneByName(String version, String oldest) {
    assertThatThrownBy(LibraryVersion.kafkaClients(version, false)::requireSupported)
        .isInstanceOf(FencelogException.class)
        .hasMessageContainingAll("kafka-clients " + oldest + " or later", "has " + version);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"3.6.0", "3.10.0", "4.0.0-SNAPSHOT", "3.7.0.redhat-00007", "7.6.0-ccs", "dev", ""})
  void acceptsALaterOrUnknownOne(String version) {
    assertThatCode(LibraryVersion.kafkaClients(version, false)::requireSupported)
        .doesNotThrowAnyException();
  }
}
