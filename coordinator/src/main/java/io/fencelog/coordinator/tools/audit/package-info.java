/** Replays a log, and checks what the coordinator published against it. */
@NullMarked
package io.fencelog.coordinator.tools.audit;

import org.jspecify.annotations.NullMarked;
