package io.fencelog.coordinator.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.client.internal.http.RecordJson;
import io.javalin.http.Context;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/** A JSON object being put together. Nulls are left out. */
public final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private final Map<String, Object> fields = new LinkedHashMap<>();

  /** Every field of a flat record. */
  public static Json of(SpecificRecordBase record) {
    var json = new Json();
    record
        .getSchema()
        .getFields()
        .forEach(field -> json.put(field.name(), record.get(field.pos())));
    return json;
  }

  /** Adds a field. Bytes go in as text if they are UTF-8, or else under the name plus "Base64". */
  public Json put(String name, @Nullable Object value) {
    RecordJson.put(fields, name, value);
    return this;
  }

  Json putAll(Map<String, Object> more) {
    fields.putAll(more);
    return this;
  }

  public Json putAll(String name, List<Json> objects) {
    return put(name, objects.stream().map(object -> object.fields).toList());
  }

  /** Adds a record's fields of these names. */
  public Json copy(SpecificRecordBase record, String... names) {
    for (String name : names) {
      put(name, record.get(name));
    }
    return this;
  }

  public void send(Context context) {
    context.contentType("application/json").result(line());
  }

  /** As one line of UTF-8, with its line feed. */
  byte[] line() {
    return (this + "\n").getBytes(UTF_8);
  }

  @Override
  public String toString() {
    try {
      return MAPPER.writeValueAsString(fields);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
