package io.fencelog.coordinator.compatibility;

import static org.apache.avro.SchemaNormalization.toParsingForm;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.fencelog.avro.Genesis;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificRecord;
import org.apache.avro.specific.SpecificRecordBase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The records on the wire, in the state and in a backup. */
class AvroCompatibilityTest {
  /** Leaves nulls out, so that a schema may gain an optional field. */
  private static final ObjectMapper JSON =
      JsonMapper.builder().disable(JsonNodeFeature.READ_NULL_PROPERTIES).build();

  private static final int PREFIX_BYTES = 5;

  @ParameterizedTest
  @EnumSource
  void eachWireSchemaReadsWhatWasWrittenAndOldClientsReadTheOutputs(RuleVersion version)
      throws IOException {
    for (WireSchema<?> wire : WireSchema.ALL) {
      Schema current = new Schema.Parser().parse(wire.text());
      Schema released = released(version, current);
      assertReads(current, released);
      // A request is read under the schema that its client used, so new kinds may be added.
      if (!wire.equals(WireSchema.REQUEST)) {
        assertReads(released, current);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void eachRuleVersionHasTheReleasedTexts(RuleVersion version) throws IOException {
    for (WireSchema<?> wire : WireSchema.all(version)) {
      assertThat(wire.text()).isEqualTo(Files.readString(file(version, wire.schema(), ".avsc")));
    }
  }

  /** The samples set every field. Their bytes came from fastavro, not from the code under test. */
  @ParameterizedTest
  @EnumSource
  void eachWireRecordHasTheSameBytes(RuleVersion version) throws IOException {
    for (WireSchema<?> wire : WireSchema.ALL) {
      assertSameBytes(version, wire);
    }
  }

  /** A row does not say which schema wrote it, so even an optional field cannot be added. */
  @Test
  void eachStateRowHasTheSameLayout() throws Exception {
    List<String> layouts = new ArrayList<>(List.of(toParsingForm(Genesis.getClassSchema())));
    generatedIn("io.fencelog.state").values().forEach(row -> layouts.add(toParsingForm(row)));
    Released.assertStillTrue("state.txt", layouts);
  }

  @Test
  void eachBackupSchemaReadsWhatWasWritten() throws Exception {
    Map<String, Schema> schemas = generatedIn("io.fencelog.backup");
    for (String name : List.of("KafkaRecord", "StateRow")) {
      assertThat(schemas).containsKey(name);
      assertReads(schemas.get(name), released(RuleVersion.V1, schemas.get(name)));
    }
  }

  private static <T extends SpecificRecordBase> void assertSameBytes(
      RuleVersion version, WireSchema<T> wire) throws IOException {
    Schema current = wire.schema();
    Schema released = released(version, current);
    JsonNode sample = JSON.readTree(file(version, current, ".json").toFile());
    byte[] bytes = HexFormat.of().parseHex(sample.get("bytes").asText());

    T record = wire.readerOf(released).unframe(bytes);
    assertThat(Framing.schemaId(bytes)).isEqualTo(sample.get("schemaId").asInt());
    assertThat(JSON.readTree(record.toString())).isEqualTo(sample.get("record"));

    // By way of an old client, which drops the fields that have been added since.
    byte[] written = wire.codec().frame(sample.get("schemaId").asInt(), record);
    var in =
        DecoderFactory.get()
            .binaryDecoder(written, PREFIX_BYTES, written.length - PREFIX_BYTES, null);
    Object seen = new GenericDatumReader<Object>(current, released).read(null, in);
    var again = new ByteArrayOutputStream();
    again.writeBytes(Arrays.copyOf(written, PREFIX_BYTES));
    new GenericDatumWriter<Object>(released)
        .write(seen, EncoderFactory.get().directBinaryEncoder(again, null));
    assertThat(again.toByteArray()).as(current.getName()).isEqualTo(bytes);
  }

  private static void assertReads(Schema reader, Schema writer) {
    var result = SchemaCompatibility.checkReaderWriterCompatibility(reader, writer).getResult();
    assertThat(result.getIncompatibilities()).as(reader.getName()).isEmpty();
  }

  private static Schema released(RuleVersion version, Schema current) throws IOException {
    return new Schema.Parser().parse(Files.readString(file(version, current, ".avsc")));
  }

  private static Path file(RuleVersion version, Schema schema, String suffix) {
    String folder =
        switch (version) {
          case V1 -> "avro";
          case V2 -> "0.2.0/avro";
        };
    return Released.path(folder).resolve(schema.getName().toLowerCase(Locale.ROOT) + suffix);
  }

  private static Map<String, Schema> generatedIn(String packageName) throws Exception {
    Map<String, Schema> schemas = new TreeMap<>();
    for (var type : new ClassFileImporter().importPackages(packageName)) {
      if (SpecificRecord.class.isAssignableFrom(type.reflect())) {
        Object schema = type.reflect().getMethod("getClassSchema").invoke(null);
        schemas.put(type.getSimpleName(), (Schema) schema);
      }
    }
    return schemas;
  }
}
