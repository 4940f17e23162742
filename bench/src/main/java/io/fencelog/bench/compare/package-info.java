/** Measures the systems side by side. */
@NullMarked
package io.fencelog.bench.compare;

import org.jspecify.annotations.NullMarked;
