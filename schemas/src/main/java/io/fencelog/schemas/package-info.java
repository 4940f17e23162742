/**
 * Fencelog's wire format: which topics a namespace has, and how their records are written. The
 * record classes, in {@code io.fencelog.avro}, are generated from the schemas.
 */
@NullMarked
package io.fencelog.schemas;

import org.jspecify.annotations.NullMarked;
