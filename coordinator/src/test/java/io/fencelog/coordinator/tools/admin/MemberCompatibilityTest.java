package io.fencelog.coordinator.tools.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.MemberDescription;
import org.junit.jupiter.api.Test;

/** The operator's tools of one release read the client ids of another release's coordinators. */
class MemberCompatibilityTest {
  @Test
  void theClientIdsOfEachReleaseAreUnderstood() {
    assertThat(member("fencelog-StreamThread-1-consumer"))
        .isEqualTo(new Member("host", 1, 0, 1, false));
    assertThat(member("a-rules2-heap512m-StreamThread-1-consumer"))
        .isEqualTo(new Member("host", 2, 512 << 20, 1, false));
    assertThat(member("a-rules2-heap512m-registry-of5-StreamThread-1-consumer"))
        .isEqualTo(new Member("host", 2, 512 << 20, 5, true));
  }

  @Test
  void thisReleaseWritesTheFormThatEarlierOnesRead() {
    var cluster =
        new Cluster(
            Map.of("bootstrap.servers", "127.0.0.1:1", RegistryClient.URL, "http://127.0.0.1:1"),
            new Namespace("test"));

    assertThat(Member.suffix(cluster, 5)).containsPattern("^-rules\\d+-heap\\d+m-registry-of5");
  }

  private static Member member(String clientId) {
    return Member.of(
        new MemberDescription(
            "id",
            Optional.empty(),
            Optional.empty(),
            clientId,
            "/host",
            null,
            Optional.empty(),
            Optional.empty(),
            Optional.empty()));
  }
}
