/** The verb {@code watch}, which follows a server's events or writes. */
@NullMarked
package io.fencelog.cli.watch;

import org.jspecify.annotations.NullMarked;
