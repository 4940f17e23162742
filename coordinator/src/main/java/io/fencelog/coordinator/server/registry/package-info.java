/** The built-in schema registry: a view of the schemas that the log has bound. */
@NullMarked
package io.fencelog.coordinator.server.registry;

import org.jspecify.annotations.NullMarked;
