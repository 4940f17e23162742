package io.fencelog.coordinator.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.schemas.Protocol;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The headers in which a record carries schemas' texts. */
public final class SchemaHeaders {
  private SchemaHeaders() {}

  public static void add(ProducerRecord<?, ?> record, Map<Integer, String> textsById) {
    textsById.forEach(
        (id, text) ->
            record.headers().add(Protocol.SCHEMA_HEADER_PREFIX + id, text.getBytes(UTF_8)));
  }
}
