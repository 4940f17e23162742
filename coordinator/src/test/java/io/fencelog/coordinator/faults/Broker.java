package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import java.nio.file.Path;
import java.util.HashMap;

/** One of three broker processes, with Kafka's own defaults wherever they bear on a failover. */
final class Broker {
  static final int PORT = 9092;
  static final int CONTROLLER_PORT = 9093;

  private Broker() {}

  /** Takes a folder, a node id, an address and the quorum's voters. */
  public static void main(String[] arguments) {
    var settings = new HashMap<String, String>();
    settings.put(EmbeddedBroker.CLUSTER_ID, "ZmVuY2Vsb2ctZmF1bHRzIQ");
    settings.put("node.id", arguments[1]);
    settings.put(
        "listeners",
        "CLIENT://%s:%d,CONTROLLER://%s:%d"
            .formatted(arguments[2], PORT, arguments[2], CONTROLLER_PORT));
    settings.put("controller.quorum.voters", arguments[3]);
    settings.put("min.insync.replicas", "2");

    settings.put("auto.create.topics.enable", "true");
    settings.put("log.flush.interval.messages", String.valueOf(Long.MAX_VALUE));
    // Kafka's 50 partitions of each would only make every fetch and every restart dearer.
    settings.put("offsets.topic.num.partitions", "3");
    settings.put("transaction.state.log.num.partitions", "3");
    // An outdated state folder waits for two of the cleaner's rounds, by default 15 s apart.
    settings.put("log.cleaner.backoff.ms", "1000");
    settings.put("offsets.topic.replication.factor", "3");
    settings.put("transaction.state.log.replication.factor", "3");
    settings.put("transaction.state.log.min.isr", "2");
    settings.put("broker.session.timeout.ms", "9000");
    settings.put("broker.heartbeat.interval.ms", "2000");
    settings.put("group.initial.rebalance.delay.ms", "3000");
    settings.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", "10000");

    EmbeddedBroker broker = EmbeddedBroker.start(Path.of(arguments[0]), PORT, settings);
    Runtime.getRuntime().addShutdownHook(new Thread(broker::close));
    System.out.println("ready");
  }
}
