/**
 * The writes and the events as server-sent events. Readers that keep up share one {@link
 * io.fencelog.coordinator.server.http.sse.Window} of the latest records, and the {@link
 * io.fencelog.coordinator.server.http.sse.Backlog} serves the others. Start reading at {@link
 * io.fencelog.coordinator.server.http.sse.StreamRoutes}.
 */
@NullMarked
package io.fencelog.coordinator.server.http.sse;

import org.jspecify.annotations.NullMarked;
