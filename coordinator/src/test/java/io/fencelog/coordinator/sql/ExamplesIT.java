package io.fencelog.coordinator.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.examples.CopyWrites;
import io.fencelog.examples.DrainPartition;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ExamplesIT {
  private static final Database DB = Database.POSTGRESQL;

  @AutoClose static final TestService SERVICE = TestService.start();
  @AutoClose private final Fencelog fencelog = SERVICE.connect();

  @Test
  void eachDrainGoesOnWhereTheLastStopped() throws Exception {
    DB.sql("CREATE TABLE drained (record_offset BIGINT, value TEXT)");
    var partition = new TopicPartition("orders", 0);
    Map<String, Object> config = Map.of("bootstrap.servers", TestKafka.bootstrapServers());
    try (var admin = SERVICE.cluster().admin();
        var producer = new WireClient(SERVICE.cluster());
        var consumer =
            new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      admin.createTopics(List.of(new NewTopic("orders", 1, (short) 1))).all().get();
      for (String order : List.of("a", "b", "c")) {
        producer.produce("orders", null, order.getBytes(UTF_8));
        DrainPartition.run(fencelog, consumer, partition, DB.source());
      }
    }
    assertThat(DB.sql("SELECT value FROM drained ORDER BY record_offset"))
        .containsExactly("a", "b", "c");
  }

  @Test
  void writesAreCopiedOnceThoughTheCopierFailsBetweenRowsAndPosition() throws Exception {
    DB.sql(
        "CREATE TABLE writes (resource TEXT, entry_key TEXT, version BIGINT, value BYTEA)",
        "CREATE TABLE copied (through TEXT, CONSTRAINT broken CHECK (through = ''))");
    try (var lease = fencelog.lease("doc").acquire()) {
      lease.write("k", new byte[] {1});
      assertThatThrownBy(() -> CopyWrites.run(fencelog, DB.source()))
          .isInstanceOf(SQLException.class);
      DB.sql("ALTER TABLE copied DROP CONSTRAINT broken");
      copyUntil("1");
      lease.write("k", new byte[] {2});
      lease.delete("k");
      copyUntil("3");
    }
    assertThat(DB.sql("SELECT version FROM writes ORDER BY version"))
        .containsExactly("1", "2", "3");
  }

  private void copyUntil(String version) throws Exception {
    var copier =
        new FutureTask<>(
            () -> {
              CopyWrites.run(fencelog, DB.source());
              return null;
            });
    var thread = new Thread(copier);
    thread.start();
    await().atMost(2, MINUTES).until(() -> DB.sql("SELECT version FROM writes").contains(version));
    thread.interrupt();
    thread.join();
  }
}
