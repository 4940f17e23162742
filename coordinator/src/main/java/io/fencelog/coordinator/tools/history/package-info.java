/** Tells what happened to one resource, by replaying the log. */
@NullMarked
package io.fencelog.coordinator.tools.history;

import org.jspecify.annotations.NullMarked;
