/** Fixtures for tests on a real broker and on the real command line. */
@NullMarked
package io.fencelog.coordinator.testing;

import org.jspecify.annotations.NullMarked;
