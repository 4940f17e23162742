/** What the dashboard shows of task queues. All of it is read from the state, with no index. */
@NullMarked
package io.fencelog.coordinator.server.dashboard.queues;

import org.jspecify.annotations.NullMarked;
