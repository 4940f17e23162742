package io.fencelog.coordinator.server.http.admission;

import io.fencelog.coordinator.server.http.limits.Budget;
import io.fencelog.coordinator.server.http.limits.Limits;

/** The classes of request that {@link Admission} keeps apart, in memory and in threads. */
enum Lane {
  /**
   * Renewals and releases, and the health checks that keep a supervisor from killing the server.
   */
  URGENT,

  /** Requests that scan the state: lists of leases, and the dashboard's queries. */
  LIST,

  STREAM,
  ORDINARY;

  static Lane of(String path) {
    if (startsWithAny(path, "/v1/renew", "/v1/release", "/healthz", "/readyz")) {
      return URGENT;
    }
    if (startsWithAny(path, "/v1/leases", "/ui/") && !path.startsWith("/ui/assets/")) {
      return LIST;
    }
    return startsWithAny(path, "/v1/events", "/v1/writes") ? STREAM : ORDINARY;
  }

  /** Matches by prefix, because the router ignores a trailing slash. */
  private static boolean startsWithAny(String path, String... prefixes) {
    for (String prefix : prefixes) {
      if (path.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }

  /** Whether its requests have bodies and are counted in bytes. The others count one each. */
  boolean countsBytes() {
    return this == URGENT || this == ORDINARY;
  }

  Budget budget(Limits limits, boolean large) {
    return switch (this) {
      case URGENT -> large ? limits.largeRenewals : limits.renewals;
      case ORDINARY -> large ? limits.largeRequests : limits.requests;
      case LIST -> limits.lists;
      case STREAM -> limits.streams;
    };
  }
}
