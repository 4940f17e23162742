/**
 * The guarantees, as checks on requests, replies and published outputs. A replay shows only that
 * the rules agree with themselves, so nothing here may use the rules' code or state.
 */
@NullMarked
package io.fencelog.coordinator.tools.audit.invariants;

import org.jspecify.annotations.NullMarked;
