package io.fencelog.client.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.avro.SchemaNormalization.toParsingForm;

import io.fencelog.avro.Request;
import io.fencelog.client.FencelogException;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * The namespace's schema ids, learnt from the coordinator's answers to the hello handshake.
 * Thread-safe.
 */
final class BoundSchemas {
  private record Binding(WireSchema<?> wire, int id) {}

  private record Own(WireSchema<?> wire, String parsingForm) {}

  /**
   * This client's own schemas, by record name. They are parsed early, so that the time to load Avro
   * is not mistaken for a coordinator that does not answer.
   */
  private static final Map<String, Own> OWN = ownSchemas();

  private final Map<Binding, Codec<?>> codecs = new ConcurrentHashMap<>();
  private volatile int requestId;

  /**
   * Takes in the headers of an answer to a hello.
   *
   * @throws FencelogException if the namespace does not take the requests that this client writes
   */
  void learn(Headers headers) {
    boolean writable = false;
    for (Header header : headers) {
      if (!header.key().startsWith(Protocol.SCHEMA_HEADER_PREFIX)) {
        continue;
      }
      int id = Integer.parseInt(header.key().substring(Protocol.SCHEMA_HEADER_PREFIX.length()));
      Schema theirs = new Schema.Parser().parse(new String(header.value(), UTF_8));
      Own own = OWN.get(theirs.getFullName());
      if (own != null) {
        WireSchema<?> wire = own.wire();
        boolean same = own.parsingForm().equals(toParsingForm(theirs));
        codecs.put(new Binding(wire, id), same ? wire.codec() : wire.codec().writtenWith(theirs));
        if (same && wire == WireSchema.REQUEST) {
          requestId = id;
          writable = true;
        }
      }
    }
    if (!writable) {
      throw new FencelogException(
          "the namespace does not know this client's request schema;"
              + " use a client of the same version as the coordinator");
    }
  }

  private static Map<String, Own> ownSchemas() {
    var byName = new HashMap<String, Own>();
    for (WireSchema<?> wire : WireSchema.ALL) {
      Schema schema = new Schema.Parser().parse(wire.text());
      byName.put(schema.getFullName(), new Own(wire, toParsingForm(schema)));
    }
    return Map.copyOf(byName);
  }

  byte[] frame(Request request) {
    return WireSchema.REQUEST.codec().frame(requestId, request);
  }

  /** Decodes a record value, or returns null if its schema id is not known. */
  @SuppressWarnings("unchecked") // A binding's codec is made from its own wire schema.
  <T extends SpecificRecordBase> @Nullable T decode(WireSchema<T> wire, byte[] value) {
    var codec = (Codec<T>) codecs.get(new Binding(wire, Framing.schemaId(value)));
    return codec == null ? null : codec.unframe(value);
  }
}
