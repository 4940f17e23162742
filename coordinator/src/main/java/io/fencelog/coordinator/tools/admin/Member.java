package io.fencelog.coordinator.tools.admin;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.RegistryClient;
import io.fencelog.schemas.RuleVersion;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.MemberDescription;

/**
 * What a running coordinator, active or standby, tells the operator's tools about itself. It goes
 * at the end of its client id in the coordinators' consumer group, which is the one thing that
 * Kafka shows of every member and forgets when the member has gone. 0.1.0 says nothing there.
 *
 * @param host as the broker sees it
 * @param newestRuleVersion the number of the newest version that it can decide by
 * @param heapBytes its largest heap, or 0 if it does not say
 * @param namespaces how many share that heap
 * @param outsideRegistry whether it was given a schema registry
 */
public record Member(
    String host, int newestRuleVersion, long heapBytes, int namespaces, boolean outsideRegistry) {
  private static final Pattern SUFFIX =
      Pattern.compile("-rules(\\d{1,9})-heap(\\d{1,9})m(-registry)?(?:-of([1-9]\\d{0,8}))?");

  /** The end of this process's client id. */
  public static String suffix(Cluster cluster, int namespaces) {
    return "-rules"
        + RuleVersion.NEWEST.number()
        + "-heap"
        + (Runtime.getRuntime().maxMemory() >> 20)
        + "m"
        + (cluster.properties().containsKey(RegistryClient.URL) ? "-registry" : "")
        + (namespaces > 1 ? "-of" + namespaces : "");
  }

  /** The coordinators that are in the group now. */
  static List<Member> running(Cluster cluster, Admin admin) {
    String group = cluster.applicationId();
    var described = admin.describeConsumerGroups(List.of(group)).describedGroups().get(group);
    return cluster.await(requireNonNull(described)).members().stream().map(Member::of).toList();
  }

  static Member of(MemberDescription member) {
    String host = member.host().replaceFirst("^/", "");
    Matcher said = SUFFIX.matcher(member.clientId());
    return said.find()
        ? new Member(
            host,
            Integer.parseInt(said.group(1)),
            Long.parseLong(said.group(2)) << 20,
            said.group(4) == null ? 1 : Integer.parseInt(said.group(4)),
            said.group(3) != null)
        : new Member(host, 1, 0, 1, false);
  }
}
