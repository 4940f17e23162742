/** Parsers for what a user types or pipes in: durations, tokens and JSON Lines. */
@NullMarked
package io.fencelog.cli.input;

import org.jspecify.annotations.NullMarked;
