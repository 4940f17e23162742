package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.apache.avro.SchemaNormalization.toParsingForm;

import io.fencelog.avro.Event;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * The schema of one topic's values under one rule version. The constants are the newest version's,
 * and {@link #at} gives the others. All versions decode into the same generated classes.
 *
 * @param <T> the generated class
 */
public final class WireSchema<T extends SpecificRecordBase> {
  public static final WireSchema<Request> REQUEST =
      newest(
          "request.avsc",
          new Codec<>(Request.getClassSchema(), Request::customEncode),
          Namespace::commands,
          Settings::getRequestSchemaId);
  public static final WireSchema<Reply> REPLY =
      newest(
          "reply.avsc",
          new Codec<>(Reply.getClassSchema(), Reply::customEncode),
          Namespace::replies,
          Settings::getReplySchemaId);
  public static final WireSchema<Event> EVENT =
      newest(
          "event.avsc",
          new Codec<>(Event.getClassSchema(), Event::customEncode),
          Namespace::events,
          Settings::getEventSchemaId);
  public static final WireSchema<Write> WRITE =
      newest(
          "write.avsc",
          new Codec<>(Write.getClassSchema(), Write::customEncode),
          Namespace::writes,
          Settings::getWriteSchemaId);
  public static final List<WireSchema<?>> ALL = List.of(REQUEST, REPLY, EVENT, WRITE);

  /** This topic's schemas, oldest first. Versions with the same text share an instance. */
  private final List<WireSchema<T>> versions;

  private final RuleVersion since;
  private final String text;
  private final Schema schema;
  private final String parsingForm;
  private final Codec<T> codec;
  private final Function<Namespace, String> topic;
  private final ToIntFunction<Settings> id;

  private WireSchema(
      List<WireSchema<T>> versions,
      RuleVersion since,
      String text,
      Codec<T> generated,
      Function<Namespace, String> topic,
      ToIntFunction<Settings> id) {
    this.versions = versions;
    this.since = since;
    this.text = text;
    this.schema = new Schema.Parser().parse(text);
    this.parsingForm = toParsingForm(schema);
    this.codec = generated.inLayoutOf(schema);
    this.topic = topic;
    this.id = id;
  }

  private static <T extends SpecificRecordBase> WireSchema<T> newest(
      String file,
      Codec<T> generated,
      Function<Namespace, String> topic,
      ToIntFunction<Settings> id) {
    List<WireSchema<T>> versions = new ArrayList<>();
    WireSchema<T> latest = null;
    for (RuleVersion version : RuleVersion.values()) {
      String text =
          read(version == RuleVersion.NEWEST ? file : "v" + version.number() + "/" + file);
      if (latest == null || !latest.text.equals(text)) {
        latest = new WireSchema<>(versions, version, text, generated, topic, id);
      }
      versions.add(latest);
    }
    return requireNonNull(latest);
  }

  private static String read(String resource) {
    try (var in = requireNonNull(WireSchema.class.getResourceAsStream(resource), resource)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A version's four schemas, in the order of {@link #ALL}. */
  public static List<WireSchema<?>> all(RuleVersion version) {
    return ALL.stream().<WireSchema<?>>map(wire -> wire.at(version)).toList();
  }

  /**
   * The newest schema of the topic whose record has the name of this schema, or of one of its
   * branches, if there is one.
   */
  public static Optional<WireSchema<?>> named(Schema schema) {
    List<Schema> branches = schema.isUnion() ? schema.getTypes() : List.of(schema);
    return ALL.stream()
        .filter(
            wire ->
                branches.stream()
                    .map(Schema::getFullName)
                    .anyMatch(wire.schema.getFullName()::equals))
        .findFirst();
  }

  /** The same topic's schema under a rule version. */
  public WireSchema<T> at(RuleVersion version) {
    return versions.get(version.number() - 1);
  }

  /** The same topic's oldest schema that has every field and symbol that a record uses. */
  public WireSchema<T> oldestFor(T record) {
    int version = 0;
    while (!versions.get(version).codec.canEncode(record)) {
      version++;
    }
    return versions.get(version);
  }

  /** The first rule version that has this schema. */
  public RuleVersion since() {
    return since;
  }

  /**
   * The text to register. The generated class's own schema has Java-only properties, which make it
   * a different schema in a registry's eyes.
   */
  public String text() {
    return text;
  }

  public Schema schema() {
    return schema;
  }

  /** Whether another schema encodes as this one does. Comments and defaults play no part. */
  public boolean sameAs(Schema other) {
    return parsingForm.equals(toParsingForm(other));
  }

  public Codec<T> codec() {
    return codec;
  }

  /** A codec that decodes what was written with any schema of this topic. Keep it. */
  public Codec<T> readerOf(Schema writer) {
    return versions.stream()
        .filter(version -> version.sameAs(writer))
        .map(WireSchema::codec)
        .findFirst()
        .orElseGet(() -> codec.writtenWith(writer));
  }

  /** A record value in the schema, and under the id, that a namespace's settings prescribe. */
  public byte[] frame(Settings settings, T record) {
    return at(RuleVersion.of(settings)).codec.frame(id(settings), record);
  }

  /**
   * Reads a coordinator's output without the log's bindings, as when the state has been lost. Each
   * version only adds to the end of an output, so only the layout that wrote it fits its length.
   * Whoever has the bindings uses a {@link Catalogue}.
   *
   * @throws MalformedException if it is a record of no version
   */
  public T unframeAnyVersion(byte @Nullable [] value) {
    Framing.schemaId(value);
    MalformedException failure = null;
    for (WireSchema<T> version : versions) {
      try {
        return version.codec.unframe(requireNonNull(value));
      } catch (MalformedException e) {
        failure = e;
      }
    }
    throw requireNonNull(failure);
  }

  /** The registry subject of this schema in a namespace. */
  public String subject(Namespace namespace) {
    return topic.apply(namespace) + "-value";
  }

  /** The id that this topic's schema has under a namespace's settings. */
  public int id(Settings settings) {
    return id.applyAsInt(settings);
  }
}
