/** The container image and its health check. */
@NullMarked
package io.fencelog.coordinator.docker;

import org.jspecify.annotations.NullMarked;
