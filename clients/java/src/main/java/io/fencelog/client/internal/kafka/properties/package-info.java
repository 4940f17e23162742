/**
 * Prepares the Kafka properties that a user wrote, for the client and the server alike. {@link
 * io.fencelog.client.internal.kafka.properties.KafkaProperties} is the way in.
 *
 * <p>Two rules hold throughout. No message quotes a value, since a mistake can put a secret into
 * any of them. And a property is an error only if every Kafka client would fail on it: one that
 * merely looks wrong, or that only some clients read, gets a warning.
 */
@NullMarked
package io.fencelog.client.internal.kafka.properties;

import org.jspecify.annotations.NullMarked;
