/** Copies a namespace to a folder, trims what was copied, and builds a namespace anew. */
@NullMarked
package io.fencelog.coordinator.tools.backup;

import org.jspecify.annotations.NullMarked;
