package io.fencelog.coordinator.rules;

import io.fencelog.state.Terms;

/** The principal and holder of a lease or a request. See {@link Waiters#ahead}. */
record Owner(String principal, String holder) {
  static Owner of(Terms terms) {
    return new Owner(terms.getPrincipal(), terms.getHolder());
  }
}
