/**
 * The HTTP server beside each coordinator, and what its routes are written with.
 *
 * <p>{@code NamespaceRouter} passes a request to its namespace's {@code Mount}. There it goes
 * through admission control, then authentication, and then to one of the {@code Routes}. The public
 * API's routes are in the packages api and sse.
 */
@NullMarked
package io.fencelog.coordinator.server.http;

import org.jspecify.annotations.NullMarked;
