/** The story of a paused worker, told with real processes. */
@NullMarked
package io.fencelog.coordinator.dev.demo;

import org.jspecify.annotations.NullMarked;
