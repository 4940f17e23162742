/**
 * The verbs {@code run} and {@code work}, which keep a command running for only as long as its
 * lease lasts. {@link io.fencelog.cli.run.Job} supervises the command, and {@link
 * io.fencelog.cli.run.Watchdog} ends it if this process cannot.
 */
@NullMarked
package io.fencelog.cli.run;

import org.jspecify.annotations.NullMarked;
