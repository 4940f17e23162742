/** The fencelog command. */
@NullMarked
package io.fencelog.coordinator.cli;

import org.jspecify.annotations.NullMarked;
