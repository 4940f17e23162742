/** Starts and stops servers, and watches what they use. */
@NullMarked
package io.fencelog.bench.process;

import org.jspecify.annotations.NullMarked;
