package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Decision.Delivery;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.state.Address;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The context for applying one record: its position, time and caller, and the outputs so far. */
final class Step {
  /** A little under Kafka's default limit on a record. */
  private static final int MAX_REPLY_BYTES = 1_000_000;

  /** The largest encoded size of an outcome without its value: one name and a few numbers. */
  private static final int MAX_OUTCOME_BYTES = 620;

  /**
   * From version 2, how many waiters lapse in a step, plus one for each of its commands. It decides
   * which token a waiter gets, so changing it needs a new rule version.
   */
  private static final int LAPSES = 256;

  /** The base plus the record's offset, and so the token of every grant made in this step. */
  final long position;

  /** The time on the log's clock. */
  final long now;

  /** The caller's reply address, or null if the record has none. */
  final @Nullable Address address;

  /** The resources granted in this step. A second grant would repeat the token. */
  final Set<String> granted = new HashSet<>();

  final Configuration configuration;
  final StepObserver observer;

  @Nullable String requestId;
  String principal = "";
  boolean authenticated;

  private final long appendTime;
  private final List<Delivery> deliveries = new ArrayList<>();
  private final List<Event> events = new ArrayList<>();
  private final List<Write> writes = new ArrayList<>();
  private OptionalInt unknownSchemaId = OptionalInt.empty();
  private int roomForValues;
  private int lapsesLeft = LAPSES;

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

  void begin(Request request) {
    principal = request.getPrincipal();
    authenticated = request.getAuthenticated();
    lapsesLeft += request.getCommands().size();
    roomForValues = MAX_REPLY_BYTES;
    for (Command command : request.getCommands()) {
      roomForValues -=
          Validation.hasOneResource(command) ? MAX_OUTCOME_BYTES : 2 * MAX_OUTCOME_BYTES;
    }
  }

  /** Whether the log is at this rule version or a later one. */
  boolean since(RuleVersion version) {
    return configuration.version().isAtLeast(version);
  }

  /** Counts a waiter's lapse against this step's allowance, if there is any left. */
  boolean takeLapse() {
    return !since(V2) || lapsesLeft-- > 0;
  }

  /** Takes room in the reply for a value that was read, if there is enough. */
  boolean reserve(int bytes) {
    if (bytes > roomForValues) {
      return false;
    }
    roomForValues -= bytes;
    return true;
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

  /** Adds a write, for the caller to fill in. */
  Write write() {
    var write = new Write();
    write.setPosition(position);
    write.setIndex(events.size() + writes.size());
    write.setAppendTime(appendTime);
    writes.add(write);
    return write;
  }

  /** Reports an outcome to the observer, and adds an event if a change was refused. */
  Outcome report(Command command, Outcome outcome) {
    observer.decided(command.getKind(), outcome);
    if (outcome.getKind() == OutcomeKind.REFUSED
        && outcome.getCode() != Code.TRY_AGAIN
        && !Validation.isRead(command)
        && !foundNothing(command, outcome)) {
      Event event = event(EventKind.REFUSED);
      event.setCommand(command.getKind().name());
      event.setResource(
          outcome.getResource() != null ? outcome.getResource() : ifName(command.getResource()));
      event.setKey(ifName(command.getKey()));
      event.setHolder(ifName(command.getHolder()));
      event.setToken(command.getToken() != null ? command.getToken() : command.getIfToken());
      event.setPrincipal(principal);
      event.setAuthenticated(authenticated);
      event.setCode(outcome.getCode());
      event.setCause(outcome.getCause());
      event.setMessage(outcome.getMessage());
    }
    return outcome;
  }

  /**
   * Whether an acquire that cannot queue found nothing available. Its caller waits by polling, so
   * these refusals would flood the events topic.
   */
  private static boolean foundNothing(Command command, Outcome refusal) {
    return !Validation.hasOneResource(command)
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

  void refuseUnread(Unreadable problem) {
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
