/** The dashboard's page, and the read routes that are private to it. */
@NullMarked
package io.fencelog.coordinator.server.dashboard;

import org.jspecify.annotations.NullMarked;
