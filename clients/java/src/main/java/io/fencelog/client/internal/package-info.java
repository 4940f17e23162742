/**
 * Not for users: this package and those under it may change in any release. It holds what every way
 * of reaching a coordinator shares, and loads no Kafka class.
 */
@NullMarked
package io.fencelog.client.internal;

import org.jspecify.annotations.NullMarked;
