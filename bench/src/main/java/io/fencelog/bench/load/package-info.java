/** Puts load on anything asynchronous, and times it. */
@NullMarked
package io.fencelog.bench.load;

import org.jspecify.annotations.NullMarked;
