/**
 * Decides which instance of a namespace is active. Kafka's consumer group assigns the role. These
 * classes keep it where it is, remove an active instance that has fallen silent, and spread several
 * namespaces over the processes. Start reading at {@link
 * io.fencelog.coordinator.failover.PeerChannel}.
 */
@NullMarked
package io.fencelog.coordinator.failover;

import org.jspecify.annotations.NullMarked;
