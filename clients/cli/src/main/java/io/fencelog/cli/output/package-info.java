/** Printing for scripts and for people. Text from a server is made safe for a terminal here. */
@NullMarked
package io.fencelog.cli.output;

import org.jspecify.annotations.NullMarked;
