/** Runs the rules over the live log, as a Kafka Streams application. */
@NullMarked
package io.fencelog.coordinator.streams;

import org.jspecify.annotations.NullMarked;
