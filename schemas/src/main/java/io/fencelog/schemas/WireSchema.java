package io.fencelog.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Event;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * The schema of one topic's values.
 *
 * @param <T> the generated class
 */
public final class WireSchema<T extends SpecificRecordBase> {
  public static final WireSchema<Request> REQUEST =
      new WireSchema<>(
          "request.avsc",
          new Codec<>(Request.getClassSchema(), Request::customEncode),
          Namespace::commands,
          Settings::getRequestSchemaId);
  public static final WireSchema<Reply> REPLY =
      new WireSchema<>(
          "reply.avsc",
          new Codec<>(Reply.getClassSchema(), Reply::customEncode),
          Namespace::replies,
          Settings::getReplySchemaId);
  public static final WireSchema<Event> EVENT =
      new WireSchema<>(
          "event.avsc",
          new Codec<>(Event.getClassSchema(), Event::customEncode),
          Namespace::events,
          Settings::getEventSchemaId);
  public static final WireSchema<Write> WRITE =
      new WireSchema<>(
          "write.avsc",
          new Codec<>(Write.getClassSchema(), Write::customEncode),
          Namespace::writes,
          Settings::getWriteSchemaId);
  public static final List<WireSchema<?>> ALL = List.of(REQUEST, REPLY, EVENT, WRITE);

  private final String text;
  private final Codec<T> codec;
  private final Function<Namespace, String> topic;
  private final ToIntFunction<Settings> id;

  private WireSchema(
      String file, Codec<T> codec, Function<Namespace, String> topic, ToIntFunction<Settings> id) {
    try (var in = requireNonNull(WireSchema.class.getResourceAsStream(file), file)) {
      this.text = new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    this.codec = codec;
    this.topic = topic;
    this.id = id;
  }

  /**
   * The text to register. The generated class's own schema has Java-only properties, which make it
   * a different schema in a registry's eyes.
   */
  public String text() {
    return text;
  }

  public Codec<T> codec() {
    return codec;
  }

  /** The registry subject of this schema in a namespace. */
  public String subject(Namespace namespace) {
    return topic.apply(namespace) + "-value";
  }

  /** The id that this schema has under a namespace's settings. */
  public int id(Settings settings) {
    return id.applyAsInt(settings);
  }
}
