/**
 * The verbs that call a server over HTTP. This package has what they all share, and {@link
 * io.fencelog.cli.RootCommand} leads to each verb.
 *
 * <p>Scripts call them in loops, so they must start quickly. Most send one request as plain JSON.
 * Only {@code acquire}, {@code run}, {@code work} and {@code mcp} use the Java client's lease
 * keeper, and so load the Avro classes, which parse their schemas as they load.
 */
@NullMarked
package io.fencelog.cli;

import org.jspecify.annotations.NullMarked;
