package io.fencelog.coordinator.failover;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.streams.processor.TaskId;
import org.apache.kafka.streams.processor.assignment.ApplicationState;
import org.apache.kafka.streams.processor.assignment.KafkaStreamsAssignment;
import org.apache.kafka.streams.processor.assignment.KafkaStreamsAssignment.AssignedTask;
import org.apache.kafka.streams.processor.assignment.KafkaStreamsState;
import org.apache.kafka.streams.processor.assignment.ProcessId;
import org.apache.kafka.streams.processor.assignment.TaskAssignor;

/**
 * Leaves the active role where it is, and otherwise gives it to the instance whose copy of the
 * state is furthest along. The next ones in that order stand by. Only a {@link RoleClaim} moves the
 * role away from a healthy coordinator.
 *
 * <p>Kafka Streams' default prefers the lowest process id, so that a newcomer often deposes a
 * healthy coordinator. Its sticky assignor ignores how far behind each copy is.
 */
public final class StickyAssignor implements TaskAssignor {
  @Override
  public TaskAssignment assign(ApplicationState application) {
    var instances = application.kafkaStreamsStates(true);
    int copies = 1 + application.assignmentConfigs().numStandbyReplicas();
    Map<ProcessId, KafkaStreamsAssignment> assignments = new HashMap<>();
    instances.keySet().forEach(id -> assignments.put(id, KafkaStreamsAssignment.of(id, Set.of())));
    for (TaskId task : application.allTasks().keySet()) {
      List<KafkaStreamsState> ranked =
          instances.values().stream().sorted(preference(task)).toList();
      for (int rank = 0; rank < ranked.size(); rank++) {
        KafkaStreamsState instance = ranked.get(rank);
        if (rank < copies || claims(instance, RoleClaim.STANDBY)) {
          var type = rank == 0 ? AssignedTask.Type.ACTIVE : AssignedTask.Type.STANDBY;
          requireNonNull(assignments.get(instance.processId()))
              .assignTask(new AssignedTask(task, type));
        }
      }
    }
    return new TaskAssignment(assignments.values());
  }

  private static boolean claims(KafkaStreamsState instance, RoleClaim role) {
    return role.name().equals(instance.clientTags().get(RoleClaim.TAG));
  }

  /** Ranks by previous role before lag, because the lag is unknown while a broker is down. */
  private static Comparator<KafkaStreamsState> preference(TaskId task) {
    return Comparator.comparing((KafkaStreamsState instance) -> !claims(instance, RoleClaim.ACTIVE))
        .thenComparing(instance -> !instance.previousActiveTasks().contains(task))
        .thenComparing(instance -> !instance.previousStandbyTasks().contains(task))
        .thenComparingLong(instance -> instance.lagFor(task))
        .thenComparing(KafkaStreamsState::processId);
  }
}
