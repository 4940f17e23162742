package io.fencelog.coordinator.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Keeps the document in step with the code. {@code CommandsIT} compares its routes. */
class OpenApiTest {
  private static JsonNode at(String pointer) throws IOException {
    return new ObjectMapper().readTree(OpenApiRoute.class.getResource("openapi.json")).at(pointer);
  }

  private static List<String> properties(String schema) throws IOException {
    var names = new ArrayList<String>();
    at("/components/schemas/" + schema + "/properties").fieldNames().forEachRemaining(names::add);
    return names;
  }

  private static List<String> fields(Schema schema) {
    return new ArrayList<>(schema.getFields().stream().map(Schema.Field::name).toList());
  }

  @ParameterizedTest
  @CsvSource({
    "ACQUIRE, Acquire",
    "RENEW, LeaseReference",
    "RELEASE, LeaseReference",
    "WRITE, Write",
    "DELETE, Delete",
    "REVOKE, Revoke",
    "TRANSFER, Transfer"
  })
  void eachBodyHasTheFieldsThatItsRouteTakes(CommandKind kind, String schema) throws IOException {
    assertThat(properties(schema)).hasSameElementsAs(CommandInput.fields(kind));
  }

  @Test
  void theStreamsHaveTheFieldsOfTheirRecords() throws IOException {
    List<String> write = fields(Write.getClassSchema());
    write.add("valueBase64");
    assertThat(properties("WriteRecord")).hasSameElementsAs(write);
    assertThat(properties("EventRecord")).hasSameElementsAs(fields(Event.getClassSchema()));
  }
}
