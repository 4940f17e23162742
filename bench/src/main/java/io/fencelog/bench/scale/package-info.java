/** Tries Fencelog alone at large sizes, each against a target. */
@NullMarked
package io.fencelog.bench.scale;

import org.jspecify.annotations.NullMarked;
