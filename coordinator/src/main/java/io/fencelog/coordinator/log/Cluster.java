package io.fencelog.coordinator.log;

import io.fencelog.client.internal.kafka.properties.ShortTimeouts;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import io.fencelog.schemas.SchemaIds;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * A namespace on a Kafka cluster, and the way to make clients for it.
 *
 * @param properties the operator's Kafka client properties, which every client gets
 */
public record Cluster(Map<String, Object> properties, Namespace namespace) {
  /** Short enough that an unreachable broker is reported while the operator still watches. */
  private static final int ADMIN_TIMEOUT_MS = 8_000;

  private static final int ADMIN_METADATA_AGE_MS = 3_000;

  public Cluster {
    properties = Map.copyOf(properties);
  }

  /** The same cluster with {@link ShortTimeouts}, except where the operator has chosen others. */
  public Cluster withShortTimeouts() {
    return new Cluster(ShortTimeouts.under(properties), namespace);
  }

  /** The coordinators' consumer group, and the prefix of their transactional ids. */
  public String applicationId() {
    return namespace + ".coordinator";
  }

  /** The topic in which Kafka Streams keeps the coordinator's state. */
  public String changelog() {
    return applicationId() + "-state-changelog";
  }

  /** The outside schema registry, if the operator has named one. */
  public Optional<RegistryClient> registry() {
    return Optional.of(properties)
        .filter(all -> all.containsKey(RegistryClient.URL))
        .map(RegistryClient::new);
  }

  /** The ids from the registry that the properties name, or else the built-in ones. */
  public SchemaIds schemaIds() {
    Map<WireSchema<?>, Integer> known = new HashMap<>();
    return registry()
        .<SchemaIds>map(
            registry ->
                schema ->
                    known.computeIfAbsent(
                        schema,
                        absent -> registry.register(schema.subject(namespace()), schema.text())))
        .orElse(SchemaIds.BUILT_IN);
  }

  public Admin admin() {
    var config = new HashMap<>(properties);
    config.putIfAbsent(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, ADMIN_TIMEOUT_MS);
    config.putIfAbsent(
        AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG,
        config.get(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG));
    return newAdmin(config);
  }

  /**
   * An admin client that refreshes its list of brokers often. It caches each partition's leader,
   * and keeps trying a frozen one for as long as that broker is on the list. With Kafka's default
   * age, a takeover could wait minutes for the changelog's end offset.
   */
  public static Admin newAdmin(Map<String, Object> config) {
    var fresh = new HashMap<>(config);
    fresh.put(AdminClientConfig.METADATA_MAX_AGE_CONFIG, ADMIN_METADATA_AGE_MS);
    return Admin.create(fresh);
  }

  /** A read_committed consumer that is in no group and never resets its offset. */
  public Consumer<byte[], byte[]> consumer() {
    return consumer(Duration.ofMillis(100));
  }

  /** The same, with the default for how long a fetch waits for a record. */
  public Consumer<byte[], byte[]> consumer(Duration fetchWait) {
    var config = new HashMap<>(properties);
    config.remove(ConsumerConfig.GROUP_ID_CONFIG);
    config.remove(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG);
    config.putIfAbsent(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, (int) fetchWait.toMillis());
    config.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    config.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    config.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    config.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  /** A producer that does not linger and is not transactional, with {@code fixed} on top. */
  public Producer<byte[], byte[]> producer(Map<String, ?> fixed) {
    var config = new HashMap<>(properties);
    config.remove(ProducerConfig.TRANSACTIONAL_ID_CONFIG);
    config.put(ProducerConfig.LINGER_MS_CONFIG, 0);
    config.put(ProducerConfig.ACKS_CONFIG, "all");
    config.putAll(fixed);
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** A topic's description, or nothing if there is no such topic. */
  public Optional<TopicDescription> describe(Admin admin, String topic) {
    try {
      return Optional.of(await(admin.describeTopics(List.of(topic)).allTopicNames()))
          .map(topics -> topics.get(topic));
    } catch (OperatorException e) {
      if (e.getCause() instanceof UnknownTopicOrPartitionException) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** A topic's description, or an error that says how to create the namespace. */
  public TopicDescription require(Admin admin, String topic) {
    return describe(admin, topic)
        .orElseThrow(
            () ->
                new OperatorException(
                    "namespace %s has no topic %s: create a new namespace with `fencelog init`, or a lost one with `fencelog restore`"
                        .formatted(namespace, topic)));
  }

  /** The offset after the last record of a topic's first partition, committed or not. */
  public long endOffset(Admin admin, String topic) {
    var partition = new TopicPartition(topic, 0);
    return await(
            admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition))
        .offset();
  }

  /** Waits for an admin call. Its failure becomes an {@link OperatorException}'s cause. */
  public <T> T await(KafkaFuture<T> call) {
    try {
      return call.get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      if (cause instanceof AuthorizationException) {
        throw new OperatorException(
            "Kafka at %s refused access to namespace %s (%s): docs/security.md lists the ACLs"
                .formatted(servers(), namespace, cause.getMessage()),
            cause);
      }
      throw new OperatorException(
          cause instanceof TimeoutException
              ? "Kafka at %s does not answer: check the address and the security settings"
                  .formatted(servers())
              : "Kafka at %s refused: %s".formatted(servers(), cause.getMessage()),
          cause);
    }
  }

  /** Whether a failure may pass by itself, once Kafka is back. */
  public static boolean isOutage(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof RetriableException || isUnknownHost(cause)) {
        return true;
      }
    }
    return false;
  }

  /** Recognises a failed DNS look-up. In a container network, a stopped broker has no address. */
  private static boolean isUnknownHost(Throwable failure) {
    return failure instanceof ConfigException
        && String.valueOf(failure.getMessage()).startsWith("No resolvable bootstrap urls");
  }

  private String servers() {
    return String.valueOf(properties.get(AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG));
  }

  /** Leaves the properties out, since they may hold secrets. */
  @Override
  public String toString() {
    return namespace + " at " + servers();
  }
}
