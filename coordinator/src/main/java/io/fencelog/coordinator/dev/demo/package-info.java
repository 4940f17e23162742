/** The story of a paused worker, told with real processes, and a swarm of agents to watch. */
@NullMarked
package io.fencelog.coordinator.dev.demo;

import org.jspecify.annotations.NullMarked;
