/** The simulated agents of {@code fencelog demo --swarm}, which keep the dashboard busy. */
@NullMarked
package io.fencelog.coordinator.dev.swarm;

import org.jspecify.annotations.NullMarked;
