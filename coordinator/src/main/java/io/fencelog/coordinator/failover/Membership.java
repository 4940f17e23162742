package io.fencelog.coordinator.failover;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.threads.LogLabel;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.MemberToRemove;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This instance's place in the coordinators' consumer group. Every member has a {@code
 * group.instance.id}, because Kafka lets one member remove another only by that name. Thread-safe.
 */
public final class Membership {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  private final Cluster cluster;
  private final Admin admin;
  private final Runnable onRemoval;
  private final AtomicReference<@Nullable String> activeId = new AtomicReference<>();
  private final AtomicBoolean rejoinWanted = new AtomicBoolean();
  private final AtomicReference<@Nullable String> resignedId = new AtomicReference<>();
  private final AtomicReference<@Nullable String> failedRemoval = new AtomicReference<>();
  private final Map<String, String> clientTags = new ConcurrentHashMap<>();
  private final @Nullable String logLabel = LogLabel.current();

  public Membership(Cluster cluster, Admin admin, Runnable onRemoval) {
    this.cluster = cluster;
    this.admin = admin;
    this.onRemoval = onRemoval;
  }

  /** An instance id that no member has had, for a consumer to which the operator gave none. */
  public static String newId() {
    return "fencelog-" + UUID.randomUUID();
  }

  /** Whether the operator chose the instance id, so that another process might have it too. */
  public boolean isNamedByOperator() {
    return cluster.properties().keySet().stream()
        .anyMatch(name -> name.endsWith(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG));
  }

  /** Records whether one of this instance's consumers has been assigned the log. */
  public void assigned(String id, boolean hasLog) {
    activeId.updateAndGet(current -> hasLog ? id : id.equals(current) ? null : current);
  }

  /** The id of this instance's member if it has the log, even while it loads the state, or null. */
  public @Nullable String activeId() {
    return activeId.get();
  }

  /** Records that a consumer has given up the log, and is still a working member. */
  public void resigned(String id) {
    resignedId.set(id);
  }

  /** The id of a member that has resigned since the last call, or null. */
  @Nullable String takeResignation() {
    return resignedId.getAndSet(null);
  }

  /** The operator's client tags, in a map that also follows this instance's {@link #claim}. */
  public Map<String, String> clientTags(Map<String, String> configured) {
    clientTags.putAll(configured);
    return clientTags;
  }

  /** Asks the group for a role, until the next call. Withdrawing a claim needs no rebalance. */
  public void claim(RoleClaim role) {
    if (role == RoleClaim.NONE) {
      clientTags.remove(RoleClaim.TAG);
    } else if (!role.name().equals(clientTags.put(RoleClaim.TAG, role.name()))) {
      rejoinWanted.set(true);
      if (role == RoleClaim.ACTIVE) {
        LogLabel.run(
            logLabel, () -> LOG.info("Taking over, to spread the namespaces over the instances"));
      }
    }
  }

  /** Removes a member, so that the group need not wait for its session to time out. */
  void remove(String id) {
    var member = new MemberToRemove(id);
    var options = new RemoveMembersFromConsumerGroupOptions(List.of(member));
    options.reason("its heartbeats to the standby stopped");
    var unused =
        admin
            .removeMembersFromConsumerGroup(cluster.applicationId(), options)
            .memberResult(member)
            .whenComplete((done, failure) -> LogLabel.run(logLabel, () -> removed(id, failure)));
  }

  private void removed(String id, @Nullable Throwable failure) {
    if (failure == null) {
      rejoinWanted.set(true);
      onRemoval.run();
      LOG.warn("The active coordinator has fallen silent, so it was removed from the group");
    } else if (Cluster.isOutage(failure)) {
      failedRemoval.set(id);
      LOG.warn(
          "The active coordinator has fallen silent, and removing it will be tried again: {}",
          failure.getMessage());
    } else if (!(failure instanceof UnknownMemberIdException)) {
      LOG.warn(
          "The active coordinator has fallen silent and cannot be removed, so the takeover waits for the group's session timeout: {}",
          failure.getMessage());
    }
  }

  /** The id of a member whose removal an outage has defeated since the last call, or null. */
  @Nullable String takeFailedRemoval() {
    return failedRemoval.getAndSet(null);
  }

  /** Whether the consumer should rejoin now, and not wait for its next heartbeat to tell it to. */
  public boolean takeRejoinRequest() {
    return rejoinWanted.getAndSet(false);
  }
}
