package io.fencelog.schemas;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/**
 * Writes Fencelog's records in Confluent's framing, under the subject {@code TOPIC-value}. It takes
 * the properties of a {@link RegistryClient}, and {@code auto.register.schemas}. Thread-safe.
 *
 * <p>It uses the oldest schema that can express the record, so a request that uses nothing new
 * works whatever rule version the namespace is at.
 *
 * @param <T> a topic's generated class
 */
public final class WireSerializer<T extends SpecificRecordBase> implements Serializer<T> {
  private static final String AUTO_REGISTER = "auto.register.schemas";

  private final Map<List<Object>, Integer> ids = new ConcurrentHashMap<>();
  private volatile @Nullable RegistryClient registry;
  private volatile boolean registers;
  private volatile String subjectSuffix = "-value";

  @Override
  public void configure(Map<String, ?> properties, boolean isKey) {
    String flag = new RegistryProperties(properties).get(AUTO_REGISTER).orElse("true");
    registers = (Boolean) ConfigDef.parseType(AUTO_REGISTER, flag, ConfigDef.Type.BOOLEAN);
    subjectSuffix = isKey ? "-key" : "-value";
    registry = new RegistryClient(properties);
    ids.clear();
  }

  @Override
  public byte @Nullable [] serialize(String topic, @Nullable T record) {
    if (record == null) {
      return null;
    }
    WireSchema<T> schema = WireSerde.<T>shipped(record.getSchema()).oldestFor(record);
    int id = ids.computeIfAbsent(List.of(topic, schema), key -> id(topic + subjectSuffix, schema));
    try {
      return schema.codec().frame(id, record);
    } catch (RuntimeException e) {
      throw new SerializationException("a required field of the record is not set", e);
    }
  }

  private int id(String subject, WireSchema<T> schema) {
    RegistryClient client = WireSerde.configured(registry);
    if (registers) {
      return client.register(subject, schema.text());
    }
    return client
        .lookUp(subject, schema.text())
        .orElseThrow(
            () ->
                new SerializationException(
                    "the schema is not registered under %s, and %s is false"
                        .formatted(subject, AUTO_REGISTER)));
  }
}
