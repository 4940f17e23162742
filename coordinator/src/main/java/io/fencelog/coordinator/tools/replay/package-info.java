/** Reads a namespace's records, from wherever they are kept, and runs the rules over them. */
@NullMarked
package io.fencelog.coordinator.tools.replay;

import org.jspecify.annotations.NullMarked;
