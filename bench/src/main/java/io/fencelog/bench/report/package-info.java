/** Turns measurements into a table, a chart and JSON. */
@NullMarked
package io.fencelog.bench.report;

import org.jspecify.annotations.NullMarked;
