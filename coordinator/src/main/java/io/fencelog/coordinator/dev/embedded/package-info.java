/** A real Kafka broker inside this process, for development, the demo and tests. */
@NullMarked
package io.fencelog.coordinator.dev.embedded;

import org.jspecify.annotations.NullMarked;
