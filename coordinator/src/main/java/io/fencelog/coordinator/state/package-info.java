/**
 * One instance's copy of the state: rows in RocksDB, and the checks that they match the changelog.
 * Start reading at {@link io.fencelog.coordinator.state.Replica}.
 */
@NullMarked
package io.fencelog.coordinator.state;

import org.jspecify.annotations.NullMarked;
