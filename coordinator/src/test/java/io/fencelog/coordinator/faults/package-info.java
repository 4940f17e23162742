/**
 * Fault runs on real processes, started by {@code faults/run}. {@link
 * io.fencelog.coordinator.faults.Faults} breaks a {@link io.fencelog.coordinator.faults.Site} on a
 * {@link io.fencelog.coordinator.faults.Schedule}, while {@link
 * io.fencelog.coordinator.faults.Worker}s record what they see, and {@link
 * io.fencelog.coordinator.faults.Checker} judges that history.
 */
@NullMarked
package io.fencelog.coordinator.faults;

import org.jspecify.annotations.NullMarked;
