/** The benchmark's command line. docs/performance.md gives the method. */
@NullMarked
package io.fencelog.bench;

import org.jspecify.annotations.NullMarked;
