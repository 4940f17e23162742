/** The verbs that set up and check a deployment: its topics, limits, API keys and SQL fence. */
@NullMarked
package io.fencelog.coordinator.cli.admin;

import org.jspecify.annotations.NullMarked;
