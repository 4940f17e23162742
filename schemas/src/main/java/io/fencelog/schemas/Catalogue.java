package io.fencelog.schemas;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * The codec for each schema id of a namespace. A topic holds records of every rule version that its
 * log has been at, and clients may bind schemas of their own, so a reader has to go by the id in
 * each record. Thread-safe.
 */
public final class Catalogue {
  private record Entry(WireSchema<?> topic, Codec<?> codec) {}

  private final Map<Integer, Entry> entries = new ConcurrentHashMap<>();

  /**
   * Binds an id to a schema, and returns that schema. One that is no topic's record is passed over.
   * A writer's defaults play no part in reading, so they need not be valid.
   */
  public Schema bind(int id, String text) {
    Schema writer = new Schema.Parser().setValidateDefaults(false).parse(text);
    WireSchema.named(writer)
        .ifPresent(topic -> entries.put(id, new Entry(topic, topic.readerOf(writer))));
    return writer;
  }

  public boolean has(int id) {
    return entries.containsKey(id);
  }

  /**
   * Decodes a record value, or returns null if its id is not bound to a schema of that topic.
   *
   * @param topic one of {@link WireSchema}'s constants
   * @throws MalformedException if the value is not what its id says
   */
  @SuppressWarnings("unchecked") // An entry's codec is made from its topic's schema.
  public <T extends SpecificRecordBase> @Nullable T decode(
      WireSchema<T> topic, byte @Nullable [] value) {
    Entry entry = entries.get(Framing.schemaId(value));
    return entry == null || entry.topic() != topic
        ? null
        : (T) entry.codec().unframe(requireNonNull(value));
  }
}
