/**
 * The verbs that call a server over HTTP. Scripts call them in loops, so they must start quickly.
 * Most send one request as plain JSON. Only {@code acquire}, {@code run} and {@code mcp} use the
 * Java client's lease keeper, and so load the Avro classes, which parse their schemas as they load.
 */
@NullMarked
package io.fencelog.cli;

import org.jspecify.annotations.NullMarked;
