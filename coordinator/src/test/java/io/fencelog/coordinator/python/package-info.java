/** Runs the Python client's tests as part of the build. */
@NullMarked
package io.fencelog.coordinator.python;

import org.jspecify.annotations.NullMarked;
