package io.fencelog.schemas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Request;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.SerializationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WireSerdeTest {
  private static final Request REQUEST = new Request(List.of(), "a", true);

  private final FakeRegistry registry = new FakeRegistry();
  private final WireSerde<Request> serde =
      new WireSerde<>(Map.of(RegistryClient.URL, registry.url()));

  @AfterEach
  void close() {
    registry.close();
  }

  private Request read(String hex) {
    return serde.deserializer().deserialize("t", HexFormat.of().parseHex(hex));
  }

  @Test
  void usesConfluentsFramingAndAsksTheRegistryOnceEachWay() {
    registry.answer("POST /subjects/t-value/versions", 200, "{\"id\":258}");
    registry.hold(258, WireSchema.REQUEST.text());
    for (int i = 0; i < 2; i++) {
      assertThat(serde.serializer().serialize("t", REQUEST))
          .asHexString()
          .isEqualTo("000000010200026101");
      assertThat(read("000000010200026101")).isEqualTo(REQUEST);
    }
    assertThat(registry.calls).hasSize(2);
    assertThat(registry.calls.get(0).body()).doesNotContain("avro.java.string");
  }

  @Test
  void nullStaysNull() {
    assertThat(serde.serializer().serialize("t", null)).isNull();
    assertThat(serde.deserializer().deserialize("t", null)).isNull();
  }

  @Test
  void withoutAutoRegistrationItOnlyLooksUp() {
    serde.configure(
        Map.of(RegistryClient.URL, registry.url(), "auto.register.schemas", false), false);
    assertThatThrownBy(() -> serde.serializer().serialize("t", REQUEST))
        .hasMessageContaining("not registered under t-value");
    registry.answer("POST /subjects/t-value", 200, "{\"id\":3}");
    assertThat(Framing.schemaId(serde.serializer().serialize("t", REQUEST))).isEqualTo(3);
  }

  @Test
  void readsWhatANewerSchemaWrote() {
    String newer =
        WireSchema.REQUEST
            .text()
            .replaceFirst("\"fields\": \\[", "$0{\"name\": \"extra\", \"type\": \"long\"},");
    registry.hold(5, newer);
    assertThat(read("0000000005" + "54" + "00026101")).isEqualTo(REQUEST);
  }

  @ParameterizedTest
  @CsvSource({
    "'', has no value",
    "7b7d, zero byte",
    "000000000100, shorter than it declares",
    "000000000200, not a Fencelog",
    "000000000300, cannot read a record of t",
    "000000000900, no schema 9",
  })
  void aBadRecordIsASerializationError(String hex, String message) {
    registry.hold(1, WireSchema.REQUEST.text());
    registry.hold(2, "\"int\"");
    registry.hold(3, "syntax = \"proto3\";");
    assertThatThrownBy(() -> read(hex))
        .isInstanceOf(SerializationException.class)
        .hasMessageContaining(message);
  }

  @Test
  void anOutageIsNotBlamedOnTheRecordNorRemembered() {
    registry.answer("GET /schemas/ids/1", 503, "");
    assertThatThrownBy(() -> read("000000000100026101")).isInstanceOf(RegistryException.class);
    registry.hold(1, WireSchema.REQUEST.text());
    assertThat(read("000000000100026101")).isEqualTo(REQUEST);
  }
}
