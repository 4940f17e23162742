/**
 * The verbs that talk to a server over HTTP. Scripts call them in loops, so all but {@code run}
 * keep clear of Kafka, logging and the Avro classes, which parse their schemas as they load.
 */
@NullMarked
package io.fencelog.cli;

import org.jspecify.annotations.NullMarked;
