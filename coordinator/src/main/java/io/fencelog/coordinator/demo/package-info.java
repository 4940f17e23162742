/** The story of a paused worker, told with real processes. */
@NullMarked
package io.fencelog.coordinator.demo;

import org.jspecify.annotations.NullMarked;
