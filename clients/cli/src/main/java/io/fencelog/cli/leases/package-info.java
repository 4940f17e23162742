/** The verbs that take, keep, end and look at leases, and the lease file that links them. */
@NullMarked
package io.fencelog.cli.leases;

import org.jspecify.annotations.NullMarked;
