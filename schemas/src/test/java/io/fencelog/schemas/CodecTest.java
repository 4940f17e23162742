package io.fencelog.schemas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Request;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.avro.util.RandomData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CodecTest {
  private static final Codec<Request> CODEC = WireSchema.REQUEST.codec();

  static List<WireSchema<?>> schemas() {
    return Arrays.stream(RuleVersion.values())
        .flatMap(version -> WireSchema.all(version).stream())
        .distinct()
        .toList();
  }

  private static byte[] encodedByAvro(Schema schema, Object datum) throws IOException {
    var bytes = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema)
        .write(datum, EncoderFactory.get().directBinaryEncoder(bytes, null));
    return bytes.toByteArray();
  }

  private static Request write(int commands) {
    var command = new Command();
    command.setKind(CommandKind.WRITE);
    command.setResource("r\uFFFD/🔒");
    command.setToken(Protocol.MAX_TOKEN);
    command.setExpectedVersion(Long.MIN_VALUE);
    command.setValue(ByteBuffer.wrap(new byte[] {0, -1}));
    return new Request(Collections.nCopies(commands, command), "p", true);
  }

  @ParameterizedTest
  @MethodSource("schemas")
  <T extends SpecificRecordBase> void agreesByteForByteWithAvrosGenericWriter(WireSchema<T> wire)
      throws IOException {
    Schema schema = new Schema.Parser().parse(wire.text());
    for (Object datum : new RandomData(schema, 200, 1L)) {
      byte[] bytes = encodedByAvro(schema, datum);
      T record = wire.codec().decode(bytes);
      assertThat(wire.codec().encode(record)).isEqualTo(bytes);
    }
  }

  @ParameterizedTest
  @MethodSource("schemas")
  <T extends SpecificRecordBase> void aLayoutAcceptsExactlyWhatItWouldKeepWhole(WireSchema<T> wire)
      throws IOException {
    Codec<T> newest = wire.at(RuleVersion.NEWEST).codec();
    Schema schema = wire.at(RuleVersion.NEWEST).schema();
    var writer = new PlainWriter(wire.schema(), schema);
    var random = new Random(1);
    int kept = 0;
    for (Object datum : new RandomData(schema, 1_000, 1L)) {
      thinOut(datum, random.nextDouble(), random);
      T record = newest.decode(encodedByAvro(schema, datum));
      var unchecked = new ArrayEncoder();
      writer.write(record, unchecked);
      boolean whole = decodesTo(record, wire.codec(), unchecked.toByteArray());
      assertThat(wire.codec().canEncode(record)).as("%s", record).isEqualTo(whole);
      kept += whole ? 1 : 0;
    }
    assertThat(kept).isPositive();
  }

  /** Clears a share of the optional fields, or no random record would fit an older layout. */
  private static void thinOut(Object datum, double share, Random random) {
    if (datum instanceof List<?> items) {
      items.forEach(item -> thinOut(item, share, random));
    } else if (datum instanceof GenericRecord record) {
      for (Schema.Field field : record.getSchema().getFields()) {
        if (field.schema().isNullable() && random.nextDouble() < share) {
          record.put(field.pos(), null);
        }
        thinOut(record.get(field.pos()), share, random);
      }
    }
  }

  private static <T extends SpecificRecordBase> boolean decodesTo(
      T record, Codec<T> codec, byte[] bytes) {
    try {
      return codec.decode(bytes).equals(record);
    } catch (MalformedException unknownSymbol) {
      return false;
    }
  }

  @Test
  void aLayoutRefusesASymbolThatItLacks() {
    Schema generated = CommandKind.getClassSchema();
    List<String> symbols = generated.getEnumSymbols();
    Schema older = Schema.createEnum("CommandKind", null, null, symbols.subList(0, 1));
    var writer = new PlainWriter(commandOf(older), commandOf(generated));
    var command = new Command();
    command.setKind(CommandKind.valueOf(symbols.get(0)));
    assertThat(writer.canWrite(command)).isTrue();
    command.setKind(CommandKind.valueOf(symbols.get(1)));
    assertThat(writer.canWrite(command)).isFalse();
  }

  private static Schema commandOf(Schema kind) {
    return Schema.createRecord(
        "Command", null, null, false, List.of(new Schema.Field("kind", kind)));
  }

  @Test
  void keepsExtremeValuesThroughTheFraming() {
    byte[] value = CODEC.frame(Integer.MAX_VALUE, write(2));
    assertThat(Framing.schemaId(value)).isEqualTo(Integer.MAX_VALUE);
    assertThat(CODEC.unframe(value)).isEqualTo(write(2));
  }

  @Test
  void readsABlockThatDeclaresItsSize() throws IOException {
    byte[] plain = CODEC.encode(write(1));
    var sized = new ArrayEncoder();
    sized.writeLong(-1); // A negative count, which the size follows.
    sized.writeLong(plain.length - 5);
    sized.writeFixed(plain, 1, plain.length - 1);
    assertThat(CODEC.decode(sized.toByteArray())).isEqualTo(write(1));
  }

  @ParameterizedTest
  @CsvSource({
    "0000, shorter than it declares",
    "00feffffffffffffff7f, shorter than it declares",
    "000100, shorter than it declares",
    "00000000, goes on after",
    "feffffff0f, more than 10000 items",
    "ffffffffffffffffff0100, more than 10000 items",
    "ffffffffffffffffffff01, longer than 64 bits",
    "0002ff00, not valid UTF-8",
    "0004c08000, not valid UTF-8",
    "0006eda08000, not valid UTF-8",
    "027e, does not match its schema",
    "020004, does not match its schema",
  })
  void refusesBadBodiesInFixedWords(String hex, String message) {
    assertThatThrownBy(() -> CODEC.decode(HexFormat.of().parseHex(hex)))
        .isInstanceOf(MalformedException.class)
        .hasMessageContaining(message);
  }

  @Test
  void theLimitOnItemsIsExact() {
    assertThat(CODEC.decode(CODEC.encode(write(10_000))).getCommands()).hasSize(10_000);
    assertThatThrownBy(() -> CODEC.decode(CODEC.encode(write(10_001))))
        .isInstanceOf(MalformedException.class);
  }

  @Test
  void refusesEveryTruncation() {
    byte[] value = CODEC.frame(1, write(2));
    for (int length = 0; length < value.length; length++) {
      byte[] cut = Arrays.copyOf(value, length);
      assertThatThrownBy(() -> CODEC.unframe(cut)).isInstanceOf(MalformedException.class);
    }
  }

  @Test
  void damagedBytesFailInNoOtherWay() {
    var random = new Random(1);
    int refused = 0;
    for (int run = 0; run < 5_000; run++) {
      byte[] body = CODEC.encode(write(2));
      body[random.nextInt(body.length)] = (byte) random.nextInt();
      Throwable failure = catchThrowable(() -> CODEC.decode(body));
      if (failure != null) {
        assertThat(failure).isInstanceOf(MalformedException.class);
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(2_500);
  }

  @Test
  void aNamespaceHasNoDots() {
    assertThat(WireSchema.WRITE.subject(new Namespace("a-1_b"))).isEqualTo("a-1_b.writes-value");
    for (String name : List.of("", "a.b", "-a", "é", "a\n", "a".repeat(101))) {
      assertThatThrownBy(() -> new Namespace(name)).isInstanceOf(IllegalArgumentException.class);
    }
  }
}
