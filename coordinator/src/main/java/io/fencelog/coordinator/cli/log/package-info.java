/** The verbs that replay, copy or trim the command log. */
@NullMarked
package io.fencelog.coordinator.cli.log;

import org.jspecify.annotations.NullMarked;
