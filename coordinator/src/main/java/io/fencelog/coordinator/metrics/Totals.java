package io.fencelog.coordinator.metrics;

/**
 * What the dashboard charts: totals since this process started, which grow only while it is active.
 *
 * @param commands those decided, without ticks and retries
 * @param lateRenewals those that came with a quarter of the TTL left, or less
 * @param ttlLeftSum of the share of the TTL, from 0 to 1, that was left at each renewal
 */
public record Totals(long commands, long renewals, long lateRenewals, double ttlLeftSum) {}
