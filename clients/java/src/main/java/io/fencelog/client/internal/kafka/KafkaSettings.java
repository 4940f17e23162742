package io.fencelog.client.internal.kafka;

import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.ContextLoader;
import io.fencelog.client.internal.kafka.properties.ShortTimeouts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * A user's Kafka properties, with defaults that suit Fencelog, and with overrides for the settings
 * that its safety depends on.
 */
public final class KafkaSettings {
  private final ContextLoader loader = ContextLoader.ofCaller();
  private final Map<String, Object> properties;

  public KafkaSettings(Map<String, ?> properties) {
    if (properties.get("bootstrap.servers") == null) {
      throw new IllegalArgumentException("bootstrap.servers is required, such as localhost:9092");
    }
    this.properties = new HashMap<>(properties);
  }

  String bootstrapServers() {
    return String.valueOf(properties.get("bootstrap.servers"));
  }

  Map<String, Object> forProducer() {
    var config = base(ProducerConfig.configNames(), ConsumerConfig.configNames(), "commands");
    sortInterceptors(config, ProducerInterceptor.class, ConsumerInterceptor.class);
    config.put("acks", "all");
    config.put("enable.idempotence", true);
    // An open transaction would stall the log for everyone.
    config.remove("transactional.id");
    // Idempotence rules out some values of these two.
    config.remove("retries");
    config.remove("max.in.flight.requests.per.connection");
    // The client does its own batching, and resends what the producer could not take.
    config.put("linger.ms", 0);
    config.put("max.block.ms", 1000);
    config.putIfAbsent("batch.size", 64 * 1024);
    return config;
  }

  Map<String, Object> forReplies() {
    var config = forConsumer("replies");
    config.put("isolation.level", "read_uncommitted");
    // An offset reset may skip a reply, but the request is then resent and answered again.
    config.put("auto.offset.reset", "latest");
    config.put("fetch.min.bytes", 1);
    return config;
  }

  Map<String, Object> forTail() {
    var config = forConsumer("tail");
    config.put("isolation.level", "read_committed");
    // An offset reset would skip records without telling the subscriber.
    config.put("auto.offset.reset", "none");
    // A seek has to wait for the fetch in flight, so fetches are kept short.
    config.putIfAbsent("fetch.max.wait.ms", 200);
    return config;
  }

  Producer<byte[], byte[]> producer() {
    var bytes = new ByteArraySerializer();
    return create(() -> new KafkaProducer<>(forProducer(), bytes, bytes));
  }

  Consumer<byte[], byte[]> consumer(Supplier<Map<String, Object>> config) {
    var bytes = new ByteArrayDeserializer();
    return create(() -> new KafkaConsumer<>(config.get(), bytes, bytes));
  }

  private Map<String, Object> forConsumer(String role) {
    var config = base(ConsumerConfig.configNames(), ProducerConfig.configNames(), role);
    config.keySet().removeIf(name -> name.startsWith("group."));
    sortInterceptors(config, ConsumerInterceptor.class, ProducerInterceptor.class);
    config.put("enable.auto.commit", false);
    config.put("allow.auto.create.topics", false);
    return config;
  }

  /**
   * The properties for one kind of Kafka client. Names that neither the producer nor the consumer
   * knows are kept, because they may be for a login handler or a provider.
   */
  private Map<String, Object> base(Set<String> own, Set<String> others, String role) {
    var config = ShortTimeouts.under(properties);
    config
        .keySet()
        .removeIf(n -> n.startsWith("fencelog.") || (others.contains(n) && !own.contains(n)));
    // Kafka's JMX names clash unless client ids differ. An id that the user chose is kept, because
    // a quota may be attached to it.
    config.putIfAbsent(
        "client.id", "fencelog-" + role + "-" + UUID.randomUUID().toString().substring(0, 8));
    return config;
  }

  /**
   * Removes the interceptors that are meant for the other kind of client. The producer and the
   * consumer share this setting, and each fails on an interceptor made for the other.
   */
  private static void sortInterceptors(Map<String, Object> config, Class<?> own, Class<?> other) {
    config.computeIfPresent(
        "interceptor.classes",
        (name, value) ->
            ((List<?>) ConfigDef.parseType(name, value, ConfigDef.Type.LIST))
                .stream()
                    .map(one -> (Class<?>) ConfigDef.parseType(name, one, ConfigDef.Type.CLASS))
                    .filter(one -> own.isAssignableFrom(one) || !other.isAssignableFrom(one))
                    .toList());
  }

  private <T> T create(Supplier<T> client) {
    try {
      return loader.call(client);
    } catch (KafkaException e) {
      throw new FencelogException(
          "cannot connect to Kafka at " + bootstrapServers() + ": " + rootMessage(e), e);
    }
  }

  static String rootMessage(Throwable error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return root.getMessage() == null ? root.toString() : root.getMessage();
  }
}
