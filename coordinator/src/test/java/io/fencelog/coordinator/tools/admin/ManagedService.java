package io.fencelog.coordinator.tools.admin;

import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses settings as hosted Kafka services do, and more of them for topics named "strict". */
public final class ManagedService implements CreateTopicPolicy, AlterConfigPolicy {
  static EmbeddedBroker start(Path folder) {
    return EmbeddedBroker.start(
        folder,
        0,
        Map.of(
            "create.topic.policy.class.name", ManagedService.class.getName(),
            "alter.config.policy.class.name", ManagedService.class.getName(),
            "log.flush.interval.messages", String.valueOf(Long.MAX_VALUE),
            "broker.session.timeout.ms", "60000"));
  }

  @Override
  public void validate(CreateTopicPolicy.RequestMetadata request) {
    validate(request.topic(), request.configs());
  }

  @Override
  public void validate(AlterConfigPolicy.RequestMetadata request) {
    validate(request.resource().name(), request.configs());
  }

  private static void validate(String topic, Map<String, String> settings) {
    if (settings.containsKey("flush.messages")) {
      throw new PolicyViolationException("not a setting for tenants");
    }
    if (topic.startsWith("strict") && "-1".equals(settings.get("retention.ms"))) {
      throw new PolicyViolationException("retention.ms must be finite");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
