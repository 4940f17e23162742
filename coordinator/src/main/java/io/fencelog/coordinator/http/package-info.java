/** The HTTP server beside each coordinator. */
@NullMarked
package io.fencelog.coordinator.http;

import org.jspecify.annotations.NullMarked;
