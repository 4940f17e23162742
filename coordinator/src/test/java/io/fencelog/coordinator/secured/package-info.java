/** Fencelog on a broker with TLS, SASL and ACLs. */
@NullMarked
package io.fencelog.coordinator.secured;

import org.jspecify.annotations.NullMarked;
