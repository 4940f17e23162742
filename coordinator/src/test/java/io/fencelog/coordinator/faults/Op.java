package io.fencelog.coordinator.faults;

/**
 * One line of a history. A call is recorded before it is made, as unknown, and again under the same
 * id when it returns, so a client that is killed leaves its last calls unknown.
 *
 * @param start nanoseconds on the machine's monotonic clock, which all its processes share
 * @param end when the call returned, or {@link #NEVER}
 * @param value unique to one write and its retries
 * @param expected the version that a write required, or {@link #ANY}
 */
record Op(
    String id,
    Kind kind,
    String resource,
    long start,
    long end,
    Result result,
    long token,
    long version,
    String value,
    long expected) {
  static final long NEVER = Long.MAX_VALUE;
  static final long ANY = -1;

  enum Kind {
    ACQUIRE,
    RELEASE,
    REVOKE,
    WRITE,
    READ,
    /** At the start, the client said that its lease was good until the end. */
    BELIEF,
    /** A client that meant to keep its lease, at the default TTL, lost it. */
    LOSS,
    /** A record of the writes topic. These are in the topic's order. */
    PUBLISHED,
    /** The value says what was done to the process that is named as the resource. */
    FAULT
  }

  enum Result {
    OK,
    UNKNOWN,
    BUSY,
    TOKEN_REFUSED,
    VERSION_CONFLICT
  }

  static Op call(String id, Kind kind, String resource, long start) {
    return new Op(id, kind, resource, start, NEVER, Result.UNKNOWN, 0, 0, "", ANY);
  }

  Op about(String id, String resource) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  Op token(long token) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  Op version(long version) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  Op value(String value) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  Op expected(long expected) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  Op ended(Result result, long end) {
    return new Op(id, kind, resource, start, end, result, token, version, value, expected);
  }

  boolean is(Kind kind, Result result) {
    return this.kind == kind && this.result == result;
  }

  /** The process that made the call. */
  String client() {
    return id.substring(0, id.indexOf('.'));
  }
}
