/** Not for users. Commands and replies over Kafka, and reading the writes and events topics. */
@NullMarked
package io.fencelog.client.internal.kafka;

import org.jspecify.annotations.NullMarked;
