package io.fencelog.coordinator.metrics;

/**
 * The totals that the dashboard charts. They count from the start of this process, and grow only
 * while it is active.
 *
 * @param commands the commands decided, without ticks and retries
 * @param lateRenewals the renewals that came with a quarter of the TTL left, or less
 * @param ttlLeftSum the sum over all renewals of the fraction of the TTL, from 0 to 1, that was
 *     left
 */
public record Totals(long commands, long renewals, long lateRenewals, double ttlLeftSum) {}
