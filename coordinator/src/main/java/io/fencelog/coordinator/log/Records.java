package io.fencelog.coordinator.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.LogRecord;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Translates between Kafka's records and the rules' inputs and outputs. */
public final class Records {
  private Records() {}

  public static LogRecord input(ConsumerRecord<byte[], byte[]> record) {
    return new LogRecord(
        record.offset(),
        record.timestamp(),
        record.key(),
        headers(record.headers()),
        record.value());
  }

  /** The last value of each header, with an empty one in place of null. */
  public static Map<String, byte[]> headers(Iterable<Header> headers) {
    Map<String, byte[]> values = new LinkedHashMap<>(4);
    for (Header header : headers) {
      values.put(header.key(), header.value() == null ? new byte[0] : header.value());
    }
    return values;
  }

  public static byte[] key(Write write) {
    return (write.getResource() + '\t' + write.getKey()).getBytes(UTF_8);
  }

  public static byte @Nullable [] key(Event event) {
    return event.getResource() == null ? null : event.getResource().getBytes(UTF_8);
  }
}
