/** Posts the warnings about leases to an operator's URL. */
@NullMarked
package io.fencelog.coordinator.server.webhook;

import org.jspecify.annotations.NullMarked;
