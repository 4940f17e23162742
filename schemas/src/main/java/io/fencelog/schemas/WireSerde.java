package io.fencelog.schemas;

import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Serdes;
import org.jspecify.annotations.Nullable;

/**
 * A {@link WireSerializer} and a {@link WireDeserializer}, for Kafka Streams.
 *
 * <pre>{@code
 * Serde<Write> writes = new WireSerde<>(Map.of("schema.registry.url", url));
 * builder.stream("fencelog.writes", Consumed.with(Serdes.String(), writes));
 * }</pre>
 *
 * @param <T> a topic's generated class
 */
public final class WireSerde<T extends SpecificRecordBase> extends Serdes.WrapperSerde<T> {
  /** For {@code default.value.serde}, which Kafka Streams configures itself. */
  public WireSerde() {
    super(new WireSerializer<>(), new WireDeserializer<>());
  }

  /** A serde for values, with the properties of a {@link RegistryClient}. */
  public WireSerde(Map<String, ?> properties) {
    this();
    configure(properties, false);
  }

  /**
   * Finds the shipped schema with the same name as this one. Kafka instantiates serializers by
   * class name, so the record type has to come from the data and not from a caller.
   */
  @SuppressWarnings("unchecked")
  static <T extends SpecificRecordBase> WireSchema<T> shipped(Schema schema) {
    return (WireSchema<T>)
        WireSchema.named(schema)
            .orElseThrow(
                () ->
                    new SerializationException(
                        schema.getFullName() + " is not a Fencelog topic's record"));
  }

  static RegistryClient configured(@Nullable RegistryClient registry) {
    if (registry == null) {
      throw new IllegalStateException("call configure with " + RegistryClient.URL + " first");
    }
    return registry;
  }
}
