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
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Protocol;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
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
          OutcomeKind.QUEUED,
          OutcomeKind.RENEWED,
          OutcomeKind.RELEASED,
          OutcomeKind.REVOKED,
          OutcomeKind.TRANSFERRED,
          OutcomeKind.WRITTEN,
          OutcomeKind.DELETED,
          OutcomeKind.COMMITTED,
          OutcomeKind.SUBMITTED,
          OutcomeKind.RETRIED,
          OutcomeKind.PURGED,
          OutcomeKind.APPLIED);

  private final Notes notes;
  private final Requests requests = new Requests();
  private final Tokens tokens;
  private final Holders holders;
  private final RequestedGrants asks;
  private final Versions versions;
  private final Choices choices;
  private final Changes changes;
  private final CoolDowns coolDowns;
  private final Tasks tasks;
  private final Attempts attempts;
  private final Purges purges;
  private @Nullable ObservedStep previous;
  private long now;

  public Invariants(Notes notes) {
    this.notes = notes;
    tokens = new Tokens(notes);
    holders = new Holders(notes, tokens);
    asks = new RequestedGrants(notes);
    versions = new Versions(notes);
    choices = new Choices(notes, versions);
    changes = new Changes(holders, versions);
    coolDowns = new CoolDowns(notes);
    tasks = new Tasks(notes, holders);
    attempts = new Attempts(notes);
    purges = new Purges(notes, holders, coolDowns, versions, tasks);
  }

  /**
   * Takes the next turn. The first is the genesis. Each check hears what the clients were told,
   * then sees the outputs in order, and at the end says whether any is missing.
   */
  public void check(ObservedStep step) throws Violation {
    if (previous != null) {
      if (step.position() <= previous.position()) {
        throw new Violation(Promise.LOG_ORDER, "it follows position {0}", previous.position());
      }
      now += Math.max(0, Math.min(step.appendTime() - previous.appendTime(), CLOCK_STEP_MS));
    }
    previous = step;
    requests.bind(step);

    List<AppliedCommand> effects = effects(step);
    List<AppliedCommand> ofNewLeases = new ArrayList<>();
    List<AppliedCommand> updates = new ArrayList<>();
    for (AppliedCommand done : effects) {
      switch (done.outcome().getKind()) {
        case WRITTEN, DELETED, COMMITTED, SUBMITTED, RETRIED, PURGED -> updates.add(done);
        case GRANTED, RENEWED -> {
          choices.told(done.command(), done.outcome(), done.principal(), step.position(), now);
          if (done.outcome().getToken() == step.position()) {
            ofNewLeases.add(done);
          } else {
            holders.renewed(done, now);
          }
        }
        case TRANSFERRED -> ofNewLeases.add(done);
        case APPLIED -> restore(done.command());
        default -> {}
      }
      asks.told(done, step.position());
      changes.told(done);
      coolDowns.told(done);
      tasks.told(done, now);
      attempts.told(done, step.position());
      purges.told(done);
    }
    requireOnce(step, updates);
    walkOutputs(step);
    tokens.endTurn();
    changes.endTurn();
    coolDowns.endTurn();
    tasks.endTurn();
    attempts.endTurn();
    purges.endTurn();
    for (AppliedCommand done : ofNewLeases) {
      for (String resource : done.resources()) {
        asks.requireGranted(resource);
      }
      holders.confirmed(done, now);
    }
    for (AppliedCommand done : effects) {
      for (String resource : done.ended()) {
        holders.requireEnded(resource, done.token());
      }
    }
    asks.endTurn(step);
  }

  private void restore(Command command) {
    if (command.getKind() == CommandKind.RESTORE_TOKEN) {
      tokens.restored(command.getToken());
    } else if (command.getKind() == CommandKind.RESTORE_ENTRY) {
      versions.restored(command);
    }
  }

  /**
   * The commands that this turn's reply reports as done. A retry's reply is skipped, and so is a
   * keyed command's repeated outcome, because they report an earlier turn.
   */
  private List<AppliedCommand> effects(ObservedStep step) throws Violation {
    List<AppliedCommand> effects = new ArrayList<>();
    for (Reply reply : step.replies()) {
      List<Outcome> outcomes = reply.getOutcomes();
      if (reply.getRequestId() == null
          || reply.getRepeat()
          || outcomes.stream().noneMatch(outcome -> EFFECTS.contains(outcome.getKind()))) {
        continue;
      }
      Request request = requests.read(step);
      List<Command> commands = request.getCommands();
      if (commands.size() != outcomes.size()) {
        throw new Violation(
            Promise.ONCE, "{0} commands got {1} outcomes", commands.size(), outcomes.size());
      }
      for (int i = 0; i < commands.size(); i++) {
        if (EFFECTS.contains(outcomes.get(i).getKind())
            && outcomes.get(i).getFirstPosition() == null) {
          effects.add(new AppliedCommand(commands.get(i), outcomes.get(i), request.getPrincipal()));
        }
      }
    }
    return effects;
  }

  private void requireOnce(ObservedStep step, List<AppliedCommand> updates) throws Violation {
    String requestId = new String(requireNonNullElse(step.key(), new byte[0]), UTF_8);
    if (!updates.isEmpty()) {
      requireFirstUse(updates.get(0).principal(), requestId);
    }
    for (AppliedCommand update : updates) {
      String key = update.command().getIdempotencyKey();
      if (key != null && !key.equals(requestId)) {
        requireFirstUse(update.principal(), key);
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
    notes.putNumbers(key, now);
  }

  /**
   * Checks the events and writes in the order of their shared index, which shows whether a write
   * came before its lease ended.
   */
  private void walkOutputs(ObservedStep step) throws Violation {
    List<Event> events = step.events();
    List<Write> writes = step.writes();
    int e = 0;
    int w = 0;
    while (e < events.size() || w < writes.size()) {
      if (w < writes.size() && writes.get(w).getIndex() == e + w) {
        requirePosition(step, writes.get(w).getPosition());
        write(writes.get(w));
        w++;
      } else if (e < events.size() && events.get(e).getIndex() == e + w) {
        requirePosition(step, events.get(e).getPosition());
        event(events.get(e));
        e++;
      } else {
        throw new Violation(Promise.LOG_ORDER, "output {0} is missing or out of place", e + w);
      }
    }
  }

  private static void requirePosition(ObservedStep step, long position) throws Violation {
    if (position != step.position()) {
      throw new Violation(Promise.LOG_ORDER, "an output claims position {0}", position);
    }
  }

  private void event(Event event) throws Violation {
    switch (event.getKind()) {
      case GRANTED, GRANTED_SHARED -> {
        holders.granted(event, now);
        purges.requireOver(Extent.of(event));
        coolDowns.requireOver(Extent.of(event), Promise.NOT_EARLY, "granted", now);
        asks.granted(event);
        choices.granted(event);
        attempts.granted(event, now);
      }
      case RELEASED, EXPIRED, REVOKED, TRANSFERRED -> {
        holders.ended(event, now);
        asks.ended(event);
        boolean failed = attempts.ended(event);
        if (event.getKind() == EventKind.RELEASED && !failed) {
          coolDowns.released(event, now);
        }
      }
      case COOL_DOWN_ENDED -> {
        coolDowns.cutShort(event);
        asks.ended(event);
      }
      case TASK_SUBMITTED -> tasks.added(event, now);
      case TASK_FINISHED -> tasks.finished(event, now);
      case TASK_FAILED -> attempts.failed(event);
      case TASK_RETRIED -> tasks.retried(event, now);
      case PURGED -> purges.purged(event, now);
      default -> {}
    }
  }

  private void write(Write write) throws Violation {
    if (purges.isUnderWay(write.getResource())) {
      changes.requireBetweenCommits();
      purges.deleted(write);
    } else {
      changes.published(write, now);
    }
  }
}
