package io.fencelog.coordinator.streams;

import static java.util.Map.entry;

import io.fencelog.client.internal.kafka.properties.SafeRange;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The operator's properties that would cost a coordinator leases or safety. They mostly come from a
 * file that was written for an application's producers and consumers. Kafka Streams protects some
 * of them itself, but not under every prefix: it obeys {@code restore.consumer.isolation.level},
 * for one, and would then restore state from aborted transactions.
 */
public final class ReservedProperties {
  private static final Pattern CLIENT_PREFIX =
      Pattern.compile("^(((main|restore|global)\\.)?consumer|producer|admin)\\.");

  private static final String ANY = "(?s).*";
  private static final String NONE = "";

  /** The settings that are dropped, each with the values that are not worth a warning. */
  private static final Map<String, String> FIXED =
      Map.ofEntries(
          entry("acks", "all|-1"),
          entry("enable.idempotence", "true"),
          entry("retries", "2147483647"),
          entry("transactional.id", NONE),
          entry("linger.ms", "0"),
          entry("isolation.level", "read_committed"),
          entry("enable.auto.commit", "false"),
          entry("allow.auto.create.topics", "false"),
          entry("fetch.min.bytes", "1"),
          entry("group.protocol", "classic"),
          entry("application.id", NONE),
          entry("processing.guarantee", "exactly_once_v2"),
          entry("num.stream.threads", "1"),
          entry("topic.cleanup.policy", "compact"),
          // These describe the application that the file was written for.
          entry("group.id", ANY),
          entry("auto.offset.reset", ANY),
          entry("partition.assignment.strategy", ANY),
          entry("partitioner.class", ANY),
          entry("key.serializer", ANY),
          entry("value.serializer", ANY),
          entry("key.deserializer", ANY),
          entry("value.deserializer", ANY),
          entry("default.key.serde", ANY),
          entry("default.value.serde", ANY));

  private static final String OUTAGE = "a short outage of Kafka restarts the coordinator's work";

  private static final List<SafeRange> RANGES =
      List.of(
          new SafeRange(
              "session.timeout.ms",
              0,
              10_000,
              "leases may expire during a restart after a crash, or a takeover, that has to wait for it"),
          new SafeRange(
              "max.poll.interval.ms",
              10_000,
              300_000,
              "a busy coordinator is deposed too soon, or a stuck one too late"),
          new SafeRange(
              "transaction.timeout.ms",
              20_000,
              30_000,
              "a broker's failover makes the coordinator reload its state, or a dead coordinator's transaction holds up readers for longer"),
          new SafeRange(
              "fetch.max.wait.ms", 0, 4_000, "an idle fetch may outlast the request timeout"),
          new SafeRange("delivery.timeout.ms", 20_000, Long.MAX_VALUE, OUTAGE),
          new SafeRange("max.block.ms", 20_000, Long.MAX_VALUE, OUTAGE),
          new SafeRange(
              "max.request.size",
              1 << 20,
              Long.MAX_VALUE,
              "one large write may stop the coordinator"),
          new SafeRange(
              "num.standby.replicas",
              1,
              Long.MAX_VALUE,
              "a takeover has to load the whole state first"));

  private ReservedProperties() {}

  /**
   * Returns the properties without those that Fencelog decides itself.
   *
   * @param warnings takes a property's name, and a message that starts with it
   */
  public static Map<String, Object> strip(
      Map<String, ?> properties, BiConsumer<String, String> warnings) {
    var kept = new TreeMap<String, Object>(properties);
    kept.entrySet().removeIf(each -> isFixed(each.getKey(), each.getValue(), warnings));
    kept.forEach(
        (name, value) ->
            Stream.concat(SafeRange.OF_ANY_CLIENT.stream(), RANGES.stream())
                .filter(range -> range.name().equals(withoutPrefix(name)))
                .forEach(range -> range.check(name, value, warnings)));
    return kept;
  }

  private static boolean isFixed(String name, Object value, BiConsumer<String, String> warnings) {
    String harmless = FIXED.get(withoutPrefix(name));
    if (harmless != null && !value.toString().strip().matches("(?i)" + harmless)) {
      warnings.accept(name, name + " is ignored: Fencelog sets it itself");
    }
    return harmless != null;
  }

  private static String withoutPrefix(String name) {
    return CLIENT_PREFIX.matcher(name).replaceFirst("");
  }
}
