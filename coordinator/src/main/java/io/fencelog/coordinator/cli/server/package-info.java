/**
 * The verbs that run a server ({@code serve}, {@code dev} and {@code demo}), and a server's
 * logging.
 */
@NullMarked
package io.fencelog.coordinator.cli.server;

import org.jspecify.annotations.NullMarked;
