/** Compares the public surface and the stored formats with what was released. */
@NullMarked
package io.fencelog.coordinator.compatibility;

import org.jspecify.annotations.NullMarked;
