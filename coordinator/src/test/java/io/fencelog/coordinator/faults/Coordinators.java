package io.fencelog.coordinator.faults;

import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.common.GroupState;

/** Coordinator processes for a namespace of the tests' broker. */
record Coordinators(Cluster cluster) {
  static final Duration PATIENCE = Duration.ofMinutes(2);

  Cli serve(String name) {
    return serve(name, "--property=session.timeout.ms=6000");
  }

  Cli serve(String name, String option) {
    return Cli.start(
        "serve",
        "--bootstrap-server=" + TestKafka.bootstrapServers(),
        "--namespace=" + cluster.namespace(),
        "--state-dir=" + TestKafka.newFolder(),
        "--property=client.id=" + name,
        option,
        "--port=0");
  }

  /** Returns the active one's name, once the group has settled with this many members. */
  String awaitActiveOf(int members, Admin admin) {
    String name = cluster.applicationId();
    return await()
        .atMost(PATIENCE)
        .until(
            () -> admin.describeConsumerGroups(List.of(name)).all().get().get(name),
            group ->
                group.groupState() == GroupState.STABLE
                    && group.members().size() == members
                    && group.members().stream().anyMatch(Coordinators::isActive))
        .members()
        .stream()
        .filter(Coordinators::isActive)
        .findFirst()
        .orElseThrow()
        .clientId()
        .split("-", 2)[0];
  }

  private static boolean isActive(MemberDescription member) {
    return !member.assignment().topicPartitions().isEmpty();
  }
}
