package io.fencelog.coordinator.failover;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.compatibility.Released;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** During a rolling upgrade, instances of two releases must understand each other. */
class FailoverCompatibilityTest {
  @Test
  void theMessagesBetweenInstancesKeepTheirNames() throws IOException {
    Released.assertStillTrue(
        "failover.txt",
        List.of(
            "messages go to partition " + PeerChannel.PARTITION + " of the replies topic",
            "a message has the key " + new String(PeerChannel.KEY, UTF_8),
            "a heartbeat is the header " + PeerChannel.HEARTBEAT,
            "a load is the header " + PeerChannel.ACTIVES,
            "a resignation is the header " + PeerChannel.RESIGNED,
            "a lost lease is the header " + PeerChannel.LOSS,
            "the tag %s=%s claims the active role".formatted(RoleClaim.TAG, RoleClaim.ACTIVE),
            "the tag %s=%s claims a standby".formatted(RoleClaim.TAG, RoleClaim.STANDBY)));
  }
}
