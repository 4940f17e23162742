package io.fencelog.schemas;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * Reads Fencelog's records from Confluent's framing, whichever version of their schema they were
 * written with. It takes the properties of a {@link RegistryClient}, and asks once for each id.
 * Thread-safe.
 *
 * @param <T> the generated class of the topic that is read
 */
public final class WireDeserializer<T extends SpecificRecordBase> implements Deserializer<T> {
  private final Map<Integer, Codec<T>> codecs = new ConcurrentHashMap<>();
  private volatile @Nullable RegistryClient registry;

  @Override
  public void configure(Map<String, ?> properties, boolean isKey) {
    registry = new RegistryClient(properties);
    codecs.clear();
  }

  @Override
  public @Nullable T deserialize(String topic, byte @Nullable [] value) {
    if (value == null) {
      return null;
    }
    try {
      return codecs.computeIfAbsent(Framing.schemaId(value), this::codec).unframe(value);
    } catch (MalformedException | AvroRuntimeException e) {
      throw new SerializationException(
          "cannot read a record of " + topic + ": " + e.getMessage(), e);
    }
  }

  private Codec<T> codec(int id) {
    String text =
        WireSerde.configured(registry)
            .schema(id)
            .orElseThrow(() -> new SerializationException("the registry has no schema " + id));
    Schema writer = new Schema.Parser().parse(text);
    return WireSerde.<T>shipped(writer).readerOf(writer);
  }
}
