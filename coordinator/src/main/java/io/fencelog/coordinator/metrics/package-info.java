/** What a coordinator measures, for Prometheus and for the dashboard. */
@NullMarked
package io.fencelog.coordinator.metrics;

import org.jspecify.annotations.NullMarked;
