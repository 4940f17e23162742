/**
 * Not for users. The lease-keeping logic ({@link io.fencelog.client.internal.lease.LeaseKeeper},
 * which is pure), and {@link io.fencelog.client.internal.lease.Keepers}, which runs it over any
 * transport. Loads no Kafka class.
 */
@NullMarked
package io.fencelog.client.internal.lease;

import org.jspecify.annotations.NullMarked;
