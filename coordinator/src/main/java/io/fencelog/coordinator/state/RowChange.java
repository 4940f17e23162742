package io.fencelog.coordinator.state;

import org.jspecify.annotations.Nullable;

/**
 * A row's new value, as one record of the changelog has it.
 *
 * @param value null for a deletion
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and a copy would cost too much.
public record RowChange(byte[] key, byte @Nullable [] value) {}
