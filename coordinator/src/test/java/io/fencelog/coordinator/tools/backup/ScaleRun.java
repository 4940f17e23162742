package io.fencelog.coordinator.tools.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.cli.Main;
import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Times {@code backup} and {@code audit} on a long log, each as a process with a 512 MB heap. It is
 * run by hand, as docs/performance.md says, with the number of commands as its argument.
 *
 * <p>To be cheap, it runs the rules itself in place of a coordinator. Each request acquires a
 * resource, writes seven values of 100 random bytes, is refused one write under a wrong token, and
 * releases. The records are stamped 100 ms apart, so that old request ids are being forgotten all
 * along.
 */
public final class ScaleRun {
  private static final int COMMANDS_A_REQUEST = 10;
  private static final int RESOURCES = 100_000;

  private ScaleRun() {}

  public static void main(String[] arguments) throws Exception {
    long commands = Long.parseLong(arguments[0]);
    Path folder = Files.createTempDirectory("fencelog-scale");
    var unsynced =
        Map.of(
            "log.flush.interval.messages",
            String.valueOf(Long.MAX_VALUE),
            "broker.session.timeout.ms",
            "600000",
            "broker.heartbeat.interval.ms",
            "10000");
    try (var broker = EmbeddedBroker.start(folder.resolve("kafka"), 0, unsynced)) {
      String servers = broker.bootstrapServers();
      generate(
          new Cluster(
              Map.of("bootstrap.servers", servers, "default.api.timeout.ms", "120000"),
              Namespace.DEFAULT),
          commands);
      String backup = folder.resolve("backup").toString();
      time("backup", backup, "--bootstrap-server", servers);
      time("audit", "--bootstrap-server", servers);
      time("audit", "--backup", backup, "--offline");
    } finally {
      DataFolder.delete(folder);
    }
  }

  private static void generate(Cluster cluster, long commands) {
    Namespace namespace = cluster.namespace();
    try (Admin admin = cluster.admin()) {
      var topics =
          Stream.of(
                  namespace.commands(), namespace.writes(), namespace.events(), cluster.changelog())
              .map(name -> new NewTopic(name, 1, (short) 1).configs(Map.of("retention.ms", "-1")));
      cluster.await(admin.createTopics(topics.toList()).all());
    }
    var random = new Random(1);
    var batching =
        Map.of(ProducerConfig.LINGER_MS_CONFIG, 100, ProducerConfig.BATCH_SIZE_CONFIG, 512 << 10);
    long start = Instant.parse("2024-01-01T00:00:00Z").toEpochMilli();
    try (var producer = cluster.producer(batching);
        var replay = new Replay()) {
      Settings settings = MemoryLog.settings();
      for (long offset = 0; offset <= commands / COMMANDS_A_REQUEST; offset++) {
        LogRecord record =
            offset == 0
                ? MemoryLog.genesisRecord(0, start, 0, settings)
                : request(offset, start + offset * 100, random);
        var sent =
            new ProducerRecord<>(
                namespace.commands(), 0, record.appendTime(), record.key(), record.value());
        record.headers().forEach(sent.headers()::add);
        send(producer, sent);
        Decision decision = replay.apply(record);
        for (Write write : decision.writes()) {
          byte[] value = WireSchema.WRITE.frame(settings, write);
          send(producer, new ProducerRecord<>(namespace.writes(), 0, Records.key(write), value));
        }
        for (Event event : decision.events()) {
          byte[] value = WireSchema.EVENT.frame(settings, event);
          send(producer, new ProducerRecord<>(namespace.events(), 0, Records.key(event), value));
        }
      }
      replay.forEachRow(
          (key, row) -> {
            if (State.progressIn(key, row).isPresent()) {
              send(producer, new ProducerRecord<>(cluster.changelog(), 0, key, row));
            }
          });
    }
  }

  /** A record that is lost fails the audit. */
  private static void send(
      Producer<byte[], byte[]> producer, ProducerRecord<byte[], byte[]> record) {
    var unused = producer.send(record);
  }

  private static LogRecord request(long offset, long time, Random random) {
    String resource = "job/" + random.nextInt(RESOURCES);
    List<Command> commands = new ArrayList<>();
    commands.add(Commands.parse("acquire " + resource + " holder=worker ticket=" + offset));
    for (int key = 0; key < COMMANDS_A_REQUEST - 2; key++) {
      byte[] value = new byte[100];
      random.nextBytes(value);
      var write = new Command();
      write.setKind(CommandKind.WRITE);
      write.setResource(resource);
      write.setKey("k" + key);
      write.setToken(key == 0 ? offset + 1 : offset);
      write.setValue(ByteBuffer.wrap(value));
      commands.add(write);
    }
    commands.add(Commands.parse("release " + resource + " token=" + offset));
    byte[] id = new UUID(random.nextLong(), offset).toString().getBytes(UTF_8);
    return new LogRecord(offset, time, id, Map.of(), MemoryLog.framed("agent", commands));
  }

  private static void time(String... arguments) throws Exception {
    System.out.println("$ fencelog " + String.join(" ", arguments));
    var command = new ArrayList<>(List.of("bash", "-c", "time \"$@\"", "bash"));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx512m", "-XX:+UseParallelGC", "-XX:+ExitOnOutOfMemoryError"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Main.class.getName()));
    command.addAll(List.of(arguments));
    command.add("--property=default.api.timeout.ms=120000");
    var builder = new ProcessBuilder(command).inheritIO();
    builder.environment().put("TIMEFORMAT", "%0R s elapsed, %0U s user, %0S s system");
    if (builder.start().waitFor() != 0) {
      throw new IllegalStateException(arguments[0] + " failed");
    }
  }
}
