package io.fencelog.coordinator.metrics;

/**
 * The main figures at one moment. Those up to {@code latencySumMs} are totals since this process
 * started, and grow only while it is active. The rest are 0 unless it is.
 *
 * @param commands those decided, without ticks and retries
 * @param lateRenewals those that came with a quarter of the TTL left, or less
 * @param ttlLeftSum of the share of the TTL, from 0 to 1, that was left at each renewal
 * @param latencySumMs of the time from each request's append to its decision
 * @param leases all live ones, of which {@code atRisk} and {@code inGrace} are separate parts
 */
public record Snapshot(
    boolean active,
    long commands,
    long refusals,
    long staleWrites,
    long takeovers,
    long renewals,
    long lateRenewals,
    double ttlLeftSum,
    long requests,
    double latencySumMs,
    long leases,
    long atRisk,
    long inGrace,
    long waiters,
    long lagRecords) {}
