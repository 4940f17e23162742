package io.fencelog.coordinator.metrics;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * One coordinator's health. What it says of Kafka is a few seconds old at most.
 *
 * @param standby whether it keeps a copy of the state for another coordinator
 * @param restoreRemaining the records of the changelog that it has yet to load
 * @param restoring whether it is becoming active, and must load those records before it decides
 * @param lagRecords the records of the log that it has yet to decide, if it is active
 * @param openTransactionAt the offset at which a producer's transaction holds up the log
 * @param unsafe why it would be unsafe to decide, and what to do about it
 */
public record Vitals(
    boolean active,
    boolean standby,
    boolean restoring,
    long restoreRemaining,
    boolean kafkaUp,
    long lagRecords,
    OptionalLong openTransactionAt,
    Optional<String> unsafe) {}
