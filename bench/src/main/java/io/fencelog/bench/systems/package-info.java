/** Each system under test: how it is set up, and how it does each workload. */
@NullMarked
package io.fencelog.bench.systems;

import org.jspecify.annotations.NullMarked;
