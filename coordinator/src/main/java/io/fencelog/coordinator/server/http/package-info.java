/** The HTTP server beside each coordinator. */
@NullMarked
package io.fencelog.coordinator.server.http;

import org.jspecify.annotations.NullMarked;
