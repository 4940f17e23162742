/** A Kafka Connect plug-in. Only the converter's class name, settings and structs are public. */
@NullMarked
package io.fencelog.connect;

import org.jspecify.annotations.NullMarked;
