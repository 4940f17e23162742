/**
 * The entry point of the full archive, and what the server's and the operator's verbs share. The
 * verbs that call a server over HTTP are in the module clients/cli.
 */
@NullMarked
package io.fencelog.coordinator.cli;

import org.jspecify.annotations.NullMarked;
