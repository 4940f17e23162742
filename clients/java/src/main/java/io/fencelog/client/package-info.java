/** Leases and fenced writes for Java programs. Start at {@link io.fencelog.client.Fencelog}. */
@NullMarked
package io.fencelog.client;

import org.jspecify.annotations.NullMarked;
