/** Builds a new log for a namespace whose log was lost, from a backup or without one. */
@NullMarked
package io.fencelog.coordinator.tools.restore;

import org.jspecify.annotations.NullMarked;
