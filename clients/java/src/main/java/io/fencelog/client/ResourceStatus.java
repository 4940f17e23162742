package io.fencelog.client;

import io.fencelog.avro.ResourceState;
import java.time.Duration;
import java.util.Optional;

/**
 * The state of a resource when it was {@linkplain Fencelog#inspect inspected}.
 *
 * @param token the highest token ever granted for the resource, or 0 if there is none
 * @param holder the holder of the live lease, if there is one
 * @param remaining the time until the live lease's deadline, grace excluded; zero if there is none
 * @param waiters the length of the resource's queue
 */
public record ResourceStatus(
    ResourceState state, long token, Optional<String> holder, Duration remaining, int waiters) {}
