package io.fencelog.coordinator.tools.audit.invariants;

import io.fencelog.avro.Cause;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Checks that each grant is of just what somebody asked for: in this record, or in an earlier one
 * that then had to wait. A transfer asks for what it replaces, and a worker for a plain lease.
 */
final class RequestedGrants {
  private final Waits waits;

  /** This turn's grants, by resource. {@link Tokens} sees to it that no name has two. */
  private final Map<String, Event> grants = new LinkedHashMap<>();

  /**
   * What this turn's commands asked for and were granted. A repeated ticket is shown its first
   * grant whatever it asks for, so not all of these need have been granted.
   */
  private final Set<Extent> asked = new HashSet<>();

  private final List<AppliedCommand> queued = new ArrayList<>();
  private final List<String> transferred = new ArrayList<>();

  /** By resource: the leases and cool-downs that this turn's transfers ended. */
  private final Map<String, Extent> replaced = new HashMap<>();

  RequestedGrants(Notes notes) {
    waits = new Waits(notes);
  }

  void told(AppliedCommand done, long position) {
    Outcome outcome = done.outcome();
    CommandKind kind = done.command().getKind();
    if (outcome.getKind() == OutcomeKind.TRANSFERRED) {
      transferred.add(done.command().getResource());
    } else if (kind == CommandKind.ACQUIRE
        || kind == CommandKind.ACQUIRE_ANY
        || kind == CommandKind.ACQUIRE_ALL) {
      if (outcome.getKind() == OutcomeKind.QUEUED) {
        queued.add(done);
      } else if (outcome.getToken() == position) {
        done.resources().forEach(name -> asked.add(Extent.of(name, done.command())));
      }
    }
  }

  void granted(Event grant) {
    grants.put(grant.getResource(), grant);
    if (grant.getAttempt() != null) {
      asked.add(Extent.plain(grant.getResource()));
    }
  }

  /** Takes the end of a lease or of a cool-down. */
  void ended(Event end) throws Violation {
    if (end.getCause() == Cause.TRANSFERRED) {
      Extent extent = Extent.of(end);
      if (extent.shared()) {
        throw new Violation(Promise.AS_ASKED, "{0} was transferred", extent);
      }
      replaced.put(extent.name(), extent);
    }
  }

  /** Returns this turn's grant of a resource, because a client was told of one. */
  Event requireGranted(String resource) throws Violation {
    Event grant = grants.get(resource);
    if (grant == null) {
      throw new Violation(
          Promise.ONE_HOLDER, "a client was told of a grant of {0} that has no event", resource);
    }
    return grant;
  }

  void endTurn(ObservedStep step) throws Violation {
    for (String resource : transferred) {
      Extent before = replaced.getOrDefault(resource, Extent.plain(resource));
      Extent after = Extent.of(requireGranted(resource));
      if (!after.equals(before)) {
        throw new Violation(Promise.AS_ASKED, "a transfer of {0} granted {1}", before, after);
      }
      asked.add(after);
    }
    // A ticket may have been queued before or after an offer to it in this same turn.
    queued.forEach(waits::add);
    if (checkOffers(step)) {
      queued.forEach(waits::add);
    }
    for (Event grant : grants.values()) {
      if (!asked.contains(Extent.of(grant))) {
        throw new Violation(
            Promise.AS_ASKED, "{0} was granted, which nobody had asked for", Extent.of(grant));
      }
    }
    grants.clear();
    asked.clear();
    queued.clear();
    transferred.clear();
    replaced.clear();
  }

  /** Checks this turn's offers to waiters, and returns whether it made any. */
  private boolean checkOffers(ObservedStep step) throws Violation {
    boolean any = false;
    for (Reply notice : step.replies()) {
      for (Outcome offer : notice.getOutcomes()) {
        if (offer.getKind() == OutcomeKind.OFFERED) {
          Event grant = requireGranted(offer.getResource());
          if (grant.getAttempt() == null) {
            checkOffer(offer, grant);
            any = true;
          }
        }
      }
    }
    return any;
  }

  private void checkOffer(Outcome offer, Event grant) throws Violation {
    Extent offered = Extent.of(grant);
    boolean awaited = false;
    for (List<Extent> members :
        waits.take(offered.name(), grant.getPrincipal(), offer.getTicket())) {
      if (members.stream().allMatch(member -> isGrantedLike(member, grant))) {
        asked.addAll(members);
        awaited = true;
      }
    }
    if (!awaited || !Extent.of(offered.name(), offer).equals(offered)) {
      throw new Violation(
          Promise.AS_ASKED,
          "ticket {0} was offered {1}, and not just as it had asked",
          offer.getTicket(),
          offered);
    }
  }

  private boolean isGrantedLike(Extent member, Event first) {
    Event grant = grants.get(member.name());
    return grant != null
        && Extent.of(grant).equals(member)
        && grant.getPrincipal().equals(first.getPrincipal())
        && grant.getHolder().equals(first.getHolder());
  }
}
