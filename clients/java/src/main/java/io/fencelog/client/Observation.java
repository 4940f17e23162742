package io.fencelog.client;

import java.util.Map;
import java.util.Optional;

/**
 * What an {@link Observer} saw of its resource.
 *
 * @param holder the holder of the live lease, if there is one
 * @param token the highest token ever granted for the resource, or 0 if there is none
 * @param entries the entries that exist under the observed keys. An entry outlives its writer's
 *     lease: the present holder wrote those whose {@link Entry#token} equals this token
 */
public record Observation(Optional<String> holder, long token, Map<String, Entry> entries) {}
