package io.fencelog.client;

import io.fencelog.avro.ResourceState;
import java.time.Duration;
import java.util.Optional;

/**
 * Where a resource stood when it was {@linkplain Fencelog#inspect inspected}.
 *
 * @param token the highest ever granted for it, or 0 if there is none
 * @param holder the live lease's, if there is one
 * @param remaining until the live lease's deadline, grace excluded; zero if there is none
 * @param waiters the length of its queue
 */
public record ResourceStatus(
    ResourceState state, long token, Optional<String> holder, Duration remaining, int waiters) {}
