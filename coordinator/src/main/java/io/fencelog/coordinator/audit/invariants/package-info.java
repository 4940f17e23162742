/**
 * The promises, as checks on what was asked, answered and published. A replay shows only that the
 * rules agree with themselves, so nothing here may use their code or their state.
 */
@NullMarked
package io.fencelog.coordinator.audit.invariants;

import org.jspecify.annotations.NullMarked;
