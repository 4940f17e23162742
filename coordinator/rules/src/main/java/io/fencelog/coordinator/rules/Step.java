package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;

import io.fencelog.avro.Code;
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
import io.fencelog.coordinator.rules.Decision.Delivery;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.state.Address;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The context for applying one record: its position, time and caller, and the outputs so far. */
final class Step {
  /**
   * From version 2, how many waiters lapse in a step, plus one for each of its commands. As many
   * delayed tasks become ready, and as many are offered or passed over, and as many ready waiters
   * have their turn, where a set counts as its members. It decides which token a waiter gets, so
   * changing it needs a new rule version.
   */
  private static final int MOVES = 256;

  /** How many rows the lists and purges of a step read. Changing it needs a new rule version. */
  private static final int ROWS = 4_096;

  /** The base plus the record's offset, and so the token of every grant made in this step. */
  final long position;

  /** The broker's time, in Unix milliseconds. */
  final long appendTime;

  /** The time on the log's clock. */
  final long now;

  /** The caller's reply address, or null if the record has none. */
  final @Nullable Address address;

  final Configuration configuration;
  final StepObserver observer;
  final WorkBudget promotions = new WorkBudget(MOVES);
  final WorkBudget offers = new WorkBudget(MOVES);
  final WorkBudget offerAttempts = new WorkBudget(MOVES);
  final WorkBudget rows = new WorkBudget(ROWS);

  ReplyBudget replyBudget = new ReplyBudget(List.of());

  @Nullable String requestId;
  String principal = "";
  boolean authenticated;

  private final WorkBudget lapses = new WorkBudget(MOVES);
  private final Set<String> granted = new HashSet<>();
  private final List<Delivery> deliveries = new ArrayList<>();
  private final List<Event> events = new ArrayList<>();
  private final List<Write> writes = new ArrayList<>();
  private OptionalInt unknownSchemaId = OptionalInt.empty();
  private @Nullable ClaimIndex<Claim> usedUp;
  private int arrivals;

  Step(
      long position,
      long appendTime,
      long now,
      @Nullable Address address,
      Configuration configuration,
      StepObserver observer) {
    this.configuration = configuration;
    this.observer = observer;
    this.position = position;
    this.appendTime = appendTime;
    this.now = now;
    this.address = address;
  }

  void begin(Request request) throws RequestRefusedException {
    replyBudget = new ReplyBudget(request.getCommands());
    if (replyBudget.isOverdrawn()) {
      throw new RequestRefusedException(
          Code.TOO_LARGE, "the ids of the request's tasks would not fit its reply");
    }
    principal = request.getPrincipal();
    authenticated = request.getAuthenticated();
    lapses.add(request.getCommands().size());
    promotions.add(request.getCommands().size());
    offers.add(request.getCommands().size());
    offerAttempts.add(request.getCommands().size());
  }

  /**
   * False if a grant would repeat a token: on the same name, or on one that a conflicting lease has
   * had and lost within this step.
   */
  boolean mayGrant(Claim claim) {
    return !granted.contains(claim.name()) && (usedUp == null || usedUp.conflict(claim) == null);
  }

  void granted(Claim claim) {
    granted.add(claim.name());
  }

  /** Notes a claim that has used this step's token, and may be over before the step is. */
  void usedUp(Claim claim) {
    granted(claim);
    usedUp = usedUp == null ? new ClaimIndex<>() : usedUp;
    usedUp.add(claim, 0, claim);
  }

  /** A waiter's number in the one order of arrival. A request has under 1,024 commands. */
  long nextArrival() {
    return position << 10 | arrivals++;
  }

  /** Whether the log is at this rule version or a later one. */
  boolean since(RuleVersion version) {
    return configuration.version().isAtLeast(version);
  }

  /** Counts a waiter's lapse against this step's budget, if there is any left. */
  boolean takeLapse() {
    return !since(V2) || lapses.take();
  }

  /** Adds an event, for the caller to fill in. */
  Event event(EventKind kind) {
    var event = new Event();
    event.setKind(kind);
    event.setPosition(position);
    event.setIndex(events.size() + writes.size());
    event.setAppendTime(appendTime);
    event.setLogTime(now);
    events.add(event);
    return event;
  }

  /** Adds an event about a lease. */
  Event event(EventKind kind, LiveLease lease) {
    Event event = event(kind);
    event.setResource(lease.claim().name());
    event.setToken(lease.token());
    event.setHolder(lease.terms().getHolder());
    event.setPrincipal(lease.terms().getPrincipal());
    event.setAuthenticated(lease.terms().getAuthenticated());
    event.setShared(Outcomes.flag(lease.claim().shared()));
    event.setSubtree(Outcomes.flag(lease.claim().subtree()));
    return event;
  }

  /** Adds an event about what the caller did to a resource on which it needs no lease. */
  Event eventByCaller(EventKind kind, String resource) {
    Event event = event(kind);
    event.setResource(resource);
    event.setActor(principal);
    event.setAuthenticated(authenticated);
    return event;
  }

  /** Adds a write, or a delete if the value is null. The caller fills in who made it. */
  Write write(String resource, String key, long version, @Nullable ByteBuffer value) {
    var write = new Write();
    write.setKind(value == null ? WriteKind.DELETED : WriteKind.WRITTEN);
    write.setResource(resource);
    write.setKey(key);
    write.setVersion(version);
    write.setValue(value);
    write.setPosition(position);
    write.setIndex(events.size() + writes.size());
    write.setAppendTime(appendTime);
    writes.add(write);
    return write;
  }

  /** Reports an outcome to the observer, and adds an event if a change was refused. */
  Outcome report(Command command, Outcome outcome) {
    if (outcome.getKind() == OutcomeKind.REFUSED
        && outcome.getCode() != Code.TRY_AGAIN
        && !Validation.isRead(command)
        && !foundNothing(command, outcome)) {
      Event event = event(EventKind.REFUSED);
      event.setCommand(command.getKind().name());
      event.setResource(
          outcome.getResource() != null ? outcome.getResource() : ifName(subject(command)));
      Integer change = outcome.getChange();
      event.setKey(
          ifName(change == null ? command.getKey() : command.getChanges().get(change).getKey()));
      event.setHolder(ifName(command.getHolder()));
      event.setToken(command.getToken() != null ? command.getToken() : command.getIfToken());
      event.setPrincipal(principal);
      event.setAuthenticated(authenticated);
      event.setCode(outcome.getCode());
      event.setCause(outcome.getCause());
      event.setMessage(outcome.getMessage());
    }
    observer.decided(command, outcome, principal, authenticated, events.size() + writes.size());
    return outcome;
  }

  /** The resource that a command names, or else the prefix of those that it is about. */
  private static @Nullable String subject(Command command) {
    if (command.getResource() != null) {
      return command.getResource();
    }
    return command.getQueue() != null ? command.getQueue() + '/' : command.getPrefix();
  }

  /**
   * Whether an acquire that leaves the choice to the rules found nothing available. Its caller may
   * wait by polling, so these refusals would flood the events topic.
   */
  private static boolean foundNothing(Command command, Outcome refusal) {
    return !Validation.hasOneResource(command)
        && command.getKind() != CommandKind.COMMIT
        && command.getKind() != CommandKind.PURGE
        && List.of(Code.HELD, Code.FINISHED, Code.NOT_FOUND).contains(refusal.getCode());
  }

  /** The text if it is a valid name, or null, so that an event never copies an oversized field. */
  private static @Nullable String ifName(@Nullable String text) {
    return text != null && Validation.isName(text) ? text : null;
  }

  void answer(Reply reply) {
    if (address != null) {
      deliveries.add(0, new Delivery(address, reply, Map.of()));
    }
  }

  void answerHello(Map<Integer, String> schemas) {
    if (address != null) {
      deliveries.add(new Delivery(address, reply(List.of()), schemas));
    }
  }

  void refuseUnread(RequestRefusedException problem) {
    String message = String.valueOf(problem.getMessage());
    Event event = event(EventKind.MALFORMED);
    event.setCode(problem.code);
    event.setMessage(message);
    unknownSchemaId = problem.unknownSchemaId;
    answer(reply(List.of(Outcomes.refused(problem.code, message))));
  }

  /** Builds a reply. A missing request id becomes empty, because a null id marks a notice. */
  Reply reply(List<Outcome> outcomes) {
    return new Reply(requestId == null ? "" : requestId, position, appendTime, false, outcomes);
  }

  void notice(@Nullable Address to, String resource, Outcome outcome) {
    if (to != null) {
      outcome.setResource(resource);
      var notice = new Reply(null, position, appendTime, false, List.of(outcome));
      deliveries.add(new Delivery(to, notice, Map.of()));
    }
  }

  Decision decision() {
    return new Decision(deliveries, events, writes, unknownSchemaId);
  }
}
