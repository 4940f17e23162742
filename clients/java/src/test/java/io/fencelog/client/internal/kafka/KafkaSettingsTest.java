package io.fencelog.client.internal.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.junit.jupiter.api.Test;

class KafkaSettingsTest {
  private final KafkaSettings settings =
      new KafkaSettings(
          Map.of(
              "bootstrap.servers", "unused",
              "acks", "0",
              "enable.idempotence", "false",
              "transactional.id", "mine",
              "group.id", "mine",
              "enable.auto.commit", "true",
              "allow.auto.create.topics", "true",
              "isolation.level", "read_uncommitted",
              "security.protocol", "SASL_SSL",
              "my.login.option", "x"));

  @Test
  void whatSafetyNeedsCannotBeOverridden() {
    assertThat(settings.forProducer())
        .containsEntry("acks", "all")
        .containsEntry("enable.idempotence", true)
        .doesNotContainKey("transactional.id");
    assertThat(settings.forTail()).containsEntry("isolation.level", "read_committed");
    for (var consumer : List.of(settings.forReplies(), settings.forTail())) {
      assertThat(consumer)
          .containsEntry("enable.auto.commit", false)
          .containsEntry("allow.auto.create.topics", false)
          .doesNotContainKey("group.id");
    }
  }

  @Test
  void timeoutsAreShortUnlessTheUserChoseOthers() {
    var distant =
        new KafkaSettings(Map.of("bootstrap.servers", "kafka:9092", "request.timeout.ms", "9000"));
    for (var config : List.of(distant.forProducer(), distant.forReplies(), distant.forTail())) {
      assertThat(config)
          .containsEntry("request.timeout.ms", "9000")
          .containsEntry("socket.connection.setup.timeout.ms", 5_000)
          .containsEntry("reconnect.backoff.ms", 250);
    }
  }

  interface Tracer extends ProducerInterceptor<byte[], byte[]> {}

  @Test
  void anInterceptorGoesOnlyToItsKindOfClient() {
    var traced =
        new KafkaSettings(
            Map.of(
                "bootstrap.servers", "kafka:9092", "interceptor.classes", Tracer.class.getName()));

    assertThat(traced.forProducer()).containsEntry("interceptor.classes", List.of(Tracer.class));
    assertThat(traced.forReplies()).containsEntry("interceptor.classes", List.of());
  }

  @Test
  void everythingElsePassesThrough() {
    for (var config : List.of(settings.forProducer(), settings.forReplies(), settings.forTail())) {
      assertThat(config)
          .containsEntry("security.protocol", "SASL_SSL")
          .containsEntry("my.login.option", "x");
    }
  }
}
