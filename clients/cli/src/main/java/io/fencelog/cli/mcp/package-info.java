/**
 * Leases as tools of the Model Context Protocol. One process serves one agent: it keeps that
 * agent's tokens, so the model sees only names, and every answer is worded for a model to act on.
 */
@NullMarked
package io.fencelog.cli.mcp;

import org.jspecify.annotations.NullMarked;
