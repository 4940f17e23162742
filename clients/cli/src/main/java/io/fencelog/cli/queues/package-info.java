/** The verbs that submit, list and retry tasks. Those that run tasks are in the package run. */
@NullMarked
package io.fencelog.cli.queues;

import org.jspecify.annotations.NullMarked;
