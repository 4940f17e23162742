package io.fencelog.coordinator.state;

import org.jspecify.annotations.Nullable;

/**
 * A row's new value, as one record of the changelog has it.
 *
 * @param value null for a deletion
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too hot to copy.
public record Change(byte[] key, byte @Nullable [] value) {}
