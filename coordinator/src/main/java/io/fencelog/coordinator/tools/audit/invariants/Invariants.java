package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Protocol;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks a log record by record, from its genesis on. It makes no decisions of its own: it compares
 * each request with the replies and outputs that followed, and throws if they break a {@link
 * Promise}.
 */
public final class Invariants {
  /** The most that one record moves the log's clock. */
  private static final long CLOCK_STEP_MS = 3_000;

  private static final Set<OutcomeKind> EFFECTS =
      EnumSet.of(
          OutcomeKind.GRANTED,
          OutcomeKind.RENEWED,
          OutcomeKind.RELEASED,
          OutcomeKind.REVOKED,
          OutcomeKind.TRANSFERRED,
          OutcomeKind.WRITTEN,
          OutcomeKind.DELETED,
          OutcomeKind.APPLIED);

  /** A command that took effect, with its answer. */
  private record Done(Command command, Outcome outcome, String principal) {
    /** The resources that the command affected: the one that was chosen, or all that were named. */
    List<String> resources() {
      if (outcome.getResource() != null) {
        return List.of(outcome.getResource());
      }
      return command.getResource() != null
          ? List.of(command.getResource())
          : requireNonNullElse(command.getResources(), List.of());
    }
  }

  private final Notes notes;
  private final Requests requests = new Requests();
  private final Holders holders;
  private final Versions versions;
  private final Choices choices;
  private @Nullable Turn previous;
  private long now;

  public Invariants(Notes notes) {
    this.notes = notes;
    holders = new Holders(notes);
    versions = new Versions(notes);
    choices = new Choices(notes, versions);
  }

  /** Takes the next turn. The first is the genesis. */
  public void check(Turn turn) throws Violation {
    if (previous != null) {
      if (turn.position() <= previous.position()) {
        throw new Violation(Promise.LOG_ORDER, "it follows position {0}", previous.position());
      }
      now += Math.max(0, Math.min(turn.appendTime() - previous.appendTime(), CLOCK_STEP_MS));
    }
    previous = turn;
    requests.bind(turn);

    List<Done> changes = new ArrayList<>();
    List<Done> ofNewLeases = new ArrayList<>();
    List<Done> ends = new ArrayList<>();
    for (Done done : effects(turn)) {
      Command command = done.command();
      switch (done.outcome().getKind()) {
        case WRITTEN, DELETED -> changes.add(done);
        case GRANTED, RENEWED -> {
          choices.told(command, done.outcome(), done.principal(), turn.position(), now);
          if (done.outcome().getToken() == turn.position()) {
            ofNewLeases.add(done);
          } else {
            for (String resource : done.resources()) {
              holders.renewed(resource, done.outcome(), now);
            }
          }
        }
        case TRANSFERRED -> ofNewLeases.add(done);
        case RELEASED, REVOKED -> ends.add(done);
        default -> restore(command);
      }
    }
    requireOnce(turn, changes);
    walkOutputs(turn, changes);
    for (Done done : ofNewLeases) {
      for (String resource : done.resources()) {
        requireGranted(turn, resource, done.outcome());
      }
    }
    for (Done done : ends) {
      requireEnded(done);
    }
  }

  private void requireEnded(Done end) throws Violation {
    // A release of a list by ticket is not checked. It ends only that ticket's leases, and other
    // listed resources may stay live under the same token.
    if (end.command().getResources() == null || end.command().getTicket() == null) {
      for (String resource : end.resources()) {
        holders.requireEnded(resource, end.outcome().getToken());
      }
    }
  }

  private void requireGranted(Turn turn, String resource, Outcome told) throws Violation {
    if (!holders.confirmed(resource, turn.position(), told, now)
        && turn.events().stream().noneMatch(event -> isGrant(event, resource))) {
      throw new Violation(
          Promise.ONE_HOLDER, "a client was told of a grant of {0} that has no event", resource);
    }
  }

  private static boolean isGrant(Event event, String resource) {
    return event.getKind() == EventKind.GRANTED && resource.equals(event.getResource());
  }

  private void restore(Command command) {
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      holders.restored(command.getResource(), command.getToken());
    } else if (command.getKind() == CommandKind.RESTORE_ENTRY) {
      versions.restored(command);
    }
  }

  /**
   * The commands that this turn's reply reports as done. A retry's reply is skipped, and so is a
   * keyed command's repeated outcome, because they report an earlier turn.
   */
  private List<Done> effects(Turn turn) throws Violation {
    List<Done> effects = new ArrayList<>();
    for (Reply reply : turn.replies()) {
      List<Outcome> outcomes = reply.getOutcomes();
      if (reply.getRequestId() == null
          || reply.getRepeat()
          || outcomes.stream().noneMatch(outcome -> EFFECTS.contains(outcome.getKind()))) {
        continue;
      }
      Request request = requests.read(turn);
      List<Command> commands = request.getCommands();
      if (commands.size() != outcomes.size()) {
        throw new Violation(
            Promise.ONCE, "{0} commands got {1} outcomes", commands.size(), outcomes.size());
      }
      for (int i = 0; i < commands.size(); i++) {
        if (EFFECTS.contains(outcomes.get(i).getKind())
            && outcomes.get(i).getFirstPosition() == null) {
          effects.add(new Done(commands.get(i), outcomes.get(i), request.getPrincipal()));
        }
      }
    }
    return effects;
  }

  private void requireOnce(Turn turn, List<Done> changes) throws Violation {
    if (changes.size() != turn.writes().size()) {
      throw new Violation(
          Promise.ONCE,
          "{0} writes were acknowledged, and {1} published",
          changes.size(),
          turn.writes().size());
    }
    String requestId = new String(requireNonNullElse(turn.key(), new byte[0]), UTF_8);
    if (!changes.isEmpty()) {
      requireFirstUse(changes.get(0).principal(), requestId);
    }
    for (Done change : changes) {
      String key = change.command().getIdempotencyKey();
      if (key != null && !key.equals(requestId)) {
        requireFirstUse(change.principal(), key);
      }
    }
  }

  /** Request ids and idempotency keys are one space. */
  private void requireFirstUse(String principal, String id) throws Violation {
    String key = "request " + principal + "\n" + id;
    long first = notes.number(key, -1);
    if (first >= 0 && now - first <= Protocol.RETRY_WINDOW_MS) {
      throw new Violation(Promise.ONCE, "request {0} wrote again after {1} ms", id, now - first);
    }
    notes.putNumber(key, now);
  }

  /**
   * Checks the events and writes in the order of their shared index, which shows whether a write
   * came before its lease ended.
   */
  private void walkOutputs(Turn turn, List<Done> changes) throws Violation {
    List<Event> events = turn.events();
    List<Write> writes = turn.writes();
    int e = 0;
    int w = 0;
    while (e < events.size() || w < writes.size()) {
      if (w < writes.size() && writes.get(w).getIndex() == e + w) {
        requirePosition(turn, writes.get(w).getPosition());
        write(writes.get(w), changes.get(w));
        w++;
      } else if (e < events.size() && events.get(e).getIndex() == e + w) {
        requirePosition(turn, events.get(e).getPosition());
        event(events.get(e));
        e++;
      } else {
        throw new Violation(Promise.LOG_ORDER, "output {0} is missing or out of place", e + w);
      }
    }
  }

  private static void requirePosition(Turn turn, long position) throws Violation {
    if (position != turn.position()) {
      throw new Violation(Promise.LOG_ORDER, "an output claims position {0}", position);
    }
  }

  private void event(Event event) throws Violation {
    switch (event.getKind()) {
      case GRANTED -> {
        holders.granted(event, now);
        choices.granted(event.getResource());
      }
      case RELEASED, EXPIRED, REVOKED, TRANSFERRED -> holders.ended(event, now);
      default -> {}
    }
  }

  private void write(Write write, Done done) throws Violation {
    Command asked = done.command();
    CommandKind kind =
        write.getKind() == WriteKind.DELETED ? CommandKind.DELETE : CommandKind.WRITE;
    if (asked.getKind() != kind
        || !write.getResource().equals(asked.getResource())
        || !write.getKey().equals(requireNonNullElse(asked.getKey(), ""))
        || !Objects.equals(write.getValue(), asked.getValue())
        || !write.getPrincipal().equals(done.principal())
        || !Objects.equals(write.getVersion(), done.outcome().getVersion())) {
      throw new Violation(
          Promise.ONCE, "a write to {0} is not the one that was acknowledged", write.getResource());
    }
    if (!Objects.equals(write.getToken(), asked.getToken())) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "a write to {0} came with token {1}, and was published under {2}",
          write.getResource(),
          asked.getToken(),
          write.getToken());
    }
    holders.wrote(write.getResource(), write.getToken(), done.principal(), now);
    versions.changed(asked, write.getVersion());
  }
}
