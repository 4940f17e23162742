/** How the server follows the writes and events topics, for its streams and its dashboard. */
@NullMarked
package io.fencelog.coordinator.server.outputs;

import org.jspecify.annotations.NullMarked;
