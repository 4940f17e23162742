/** Limits on what HTTP callers may use, in total and for each principal. */
@NullMarked
package io.fencelog.coordinator.server.http.limits;

import org.jspecify.annotations.NullMarked;
