package io.fencelog.coordinator.server.http;

import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Refusals;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.schemas.Protocol;
import java.util.function.BooleanSupplier;

/**
 * An authenticated caller, and the checks of what it may do.
 *
 * @param valid tells a long-lived request whether the key still exists, with the same permissions
 */
public record Authorizer(Caller caller, BooleanSupplier valid) {
  public Caller require(Verb verb) {
    if (!caller.verbs().contains(verb)) {
      throw Problem.forbidden("this key lacks the verb '" + verb + "'");
    }
    return caller;
  }

  public Caller require(Verb verb, String resource) {
    if (!require(verb).scope().contains(resource)) {
      throw outside(resource);
    }
    return caller;
  }

  public Scope readable(String prefix) {
    Scope scope = require(Verb.READ).scope().within(prefix);
    if (scope.prefixes().isEmpty()) {
      throw outside(prefix);
    }
    return scope;
  }

  /**
   * An outcome as this caller may see it. What is in the way may lie outside the key's prefixes.
   * Then its holder is hidden, and so is its name, unless that is how one of the prefixes begins.
   */
  Outcome censor(Outcome outcome) {
    String other = outcome.getBlockedBy();
    if (other == null || caller.scope().contains(other)) {
      return outcome;
    }
    var shown = new Outcome();
    outcome.getSchema().getFields().forEach(f -> shown.put(f.pos(), outcome.get(f.pos())));
    if (shown.getHolder() != null && !shown.getHolder().equals(Protocol.COOL_DOWN_HOLDER)) {
      shown.setHolder(Caller.HIDDEN);
    }
    if (caller.scope().within(other + '/').prefixes().isEmpty()) {
      shown.setBlockedBy(null);
    }
    return shown;
  }

  private Problem outside(String name) {
    return Problem.forbidden(
        "%s is outside this key's prefixes: %s"
            .formatted(
                Refusals.quote(name),
                caller.scope().prefixes().stream().map(Refusals::quote).collect(joining(", "))));
  }
}
