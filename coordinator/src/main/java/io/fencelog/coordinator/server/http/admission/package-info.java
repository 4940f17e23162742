/**
 * Admission control, which keeps memory and threads free for renewals when the server is
 * overloaded. Start reading at {@code Admission}.
 */
@NullMarked
package io.fencelog.coordinator.server.http.admission;

import org.jspecify.annotations.NullMarked;
