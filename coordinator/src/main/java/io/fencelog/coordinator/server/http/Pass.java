package io.fencelog.coordinator.server.http;

import static java.util.stream.Collectors.joining;

import io.fencelog.client.internal.Refusals;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import java.util.function.BooleanSupplier;

/**
 * An authenticated caller, and the checks of what it may do.
 *
 * @param valid tells a long-lived request whether the key still exists, with the same permissions
 */
record Pass(Caller caller, BooleanSupplier valid) {
  Caller require(Verb verb) {
    if (!caller.verbs().contains(verb)) {
      throw Problem.forbidden("this key lacks the verb '" + verb + "'");
    }
    return caller;
  }

  Caller require(Verb verb, String resource) {
    if (!require(verb).scope().contains(resource)) {
      throw outside(resource);
    }
    return caller;
  }

  Scope readable(String prefix) {
    Scope scope = require(Verb.READ).scope().within(prefix);
    if (scope.prefixes().isEmpty()) {
      throw outside(prefix);
    }
    return scope;
  }

  private Problem outside(String name) {
    return Problem.forbidden(
        "%s is outside this key's prefixes: %s"
            .formatted(
                Refusals.quote(name),
                caller.scope().prefixes().stream().map(Refusals::quote).collect(joining(", "))));
  }
}
