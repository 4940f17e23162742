package io.fencelog.coordinator.server.dashboard;

import io.fencelog.state.Terms;

/** Whose a lease or a waiter is. */
record Owner(String holder, String principal) {
  static Owner of(Terms terms) {
    return new Owner(terms.getHolder(), terms.getPrincipal());
  }
}
