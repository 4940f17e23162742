package io.fencelog.connect;

import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import org.apache.kafka.common.config.ConfigDef.ConfigKey;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.storage.Converter;
import org.junit.jupiter.api.Test;

/** A connector's configuration, and the tables that its sink made, must fit later releases. */
class ConverterCompatibilityTest {
  private final List<String> facts = new ArrayList<>();

  @Test
  void theClassItsSettingsAndItsStructs() throws IOException {
    ServiceLoader.load(Converter.class).stream()
        .map(converter -> converter.type().getName())
        .filter(name -> name.startsWith("io.fencelog."))
        .forEach(name -> facts.add(name + " is a converter"));

    var settings = new FencelogConverter().config().configKeys().values();
    for (ConfigKey setting : settings) {
      facts.add(
          "the setting %s is a %s%s"
              .formatted(
                  setting.name,
                  setting.type,
                  setting.hasDefault() ? ", by default " + setting.defaultValue : ""));
    }
    facts.add(
        "the required settings are "
            + settings.stream().filter(key -> !key.hasDefault()).map(key -> key.name).toList());

    WireSchema.ALL.forEach(topic -> describe(Structs.schemaOf(topic.schema())));
    Released.assertStillTrue("converter.txt", facts);
  }

  /** Returns the name of a type, and adds a fact for each field of the structs in it. */
  private String describe(Schema schema) {
    String optional = schema.isOptional() ? "optional " : "";
    if (schema.type() == Schema.Type.ARRAY) {
      return optional + "ARRAY of " + describe(schema.valueSchema());
    } else if (schema.type() != Schema.Type.STRUCT) {
      return optional + schema.type();
    }
    for (Field field : schema.fields()) {
      facts.add(schema.name() + "." + field.name() + ": " + describe(field.schema()));
    }
    return optional + schema.name();
  }
}
