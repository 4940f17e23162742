/** The Java client against a real broker and coordinator. */
@NullMarked
package io.fencelog.coordinator.client;

import org.jspecify.annotations.NullMarked;
