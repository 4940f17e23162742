/**
 * What a child process needs from the operating system: starting it as a shell would, finding its
 * descendants, and signals. Nothing here knows of leases.
 */
@NullMarked
package io.fencelog.cli.process;

import org.jspecify.annotations.NullMarked;
