package io.fencelog.coordinator.rules;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Protocol;
import io.fencelog.state.Progress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The deterministic state machine that makes every decision. {@link #apply} takes the log's next
 * record, and its result depends only on that record and those before it. That is why a reply may
 * be sent before the state is committed: whoever applies the record again decides the same.
 *
 * <p>A step advances the log's clock, decodes the request ({@link Envelope}, {@link Schemas}),
 * answers a retry with its stored reply ({@link RequestDeduplicator}), runs each command ({@link
 * LeaseCommands}, {@link EntryCommands}, {@link ChoiceCommands}, {@link SetCommands}), and then
 * settles some of the resources that have an expiry or other change due ({@link Resources}). Tokens
 * are issued and checked in {@link Resource}.
 *
 * <p>One thread owns an instance and its store. What is held in memory is only a copy of part of
 * the store, rebuilt by the constructor.
 */
public final class Rules {
  /** The most that one record moves the clock, and so the most that an outage costs a lease. */
  public static final long MAX_CLOCK_STEP_MS = 3_000;

  /**
   * How many resources a record settles, plus one for each of its commands. It decides which token
   * a waiter gets, so changing it needs a new rule version.
   */
  private static final int SWEEP = 64;

  private final Observer observer;
  private final State state;
  private final Schemas schemas;
  private final RequestDeduplicator requests;
  private final SpentTickets tickets;
  private final Restoring restoring;
  private final Resources resources;
  private final LeaseCommands leases;
  private final EntryCommands entries;
  private final ChoiceCommands choices;
  private final SetCommands sets;
  private @Nullable Genesis genesis;
  private @Nullable Progress progress;

  /**
   * Resumes from the state in the store.
   *
   * @throws CannotDecideException if a newer rule version made that state
   */
  public Rules(Store store) {
    this(store, Observer.NONE);
  }

  public Rules(Store store, Observer observer) {
    this.observer = observer;
    state = State.in(store);
    genesis = state.genesis().get(State.ONLY);
    if (genesis != null) {
      RuleVersion.requireKnown(genesis.getSettings());
    }
    progress = state.progress().get(State.ONLY);
    schemas = new Schemas(state.bindings());
    long now = progress == null ? 0 : progress.getLogTime();
    requests = new RequestDeduplicator(state, now);
    tickets = new SpentTickets(state, now);
    restoring = new Restoring(state);
    resources = new Resources(state, restoring);
    leases = new LeaseCommands(tickets);
    entries = new EntryCommands(state.entries());
    choices = new ChoiceCommands(resources, tickets, entries);
    sets = new SetCommands(resources, tickets, leases);
  }

  /** The log's identity and current settings, once it has them. */
  public Optional<Genesis> genesis() {
    return Optional.ofNullable(genesis);
  }

  /** The last record applied. */
  public Optional<Progress> progress() {
    return Optional.ofNullable(progress);
  }

  /** The counts as of the last record applied. The returned object changes with each record. */
  public LeaseCounts leaseCounts() {
    return resources.leaseCounts;
  }

  /** The log time until something falls due, or nothing if time can change nothing. */
  public OptionalLong nextDueInMs() {
    long now = progress == null ? 0 : progress.getLogTime();
    long due = resources.nextDue();
    if (restoring.quarantinedUntil() > now) {
      due = Math.min(due, restoring.quarantinedUntil());
    }
    return due == Resource.NEVER ? OptionalLong.empty() : OptionalLong.of(Math.max(0, due - now));
  }

  /**
   * Applies a record, unless it has been applied already. Bad input yields a refusal or an event,
   * never an exception.
   *
   * @throws CannotDecideException if the record selects a rule version that this code does not
   *     have, or if the tokens have run out
   */
  public Decision apply(LogRecord record) {
    if (progress != null && record.offset() <= progress.getOffset()) {
      return Decision.NOTHING;
    }
    long now = 0;
    Decision decision = Decision.NOTHING;
    if (genesis == null || progress == null) {
      adoptGenesis(record);
    } else {
      now = progress.getLogTime() + clockStep(progress.getAppendTime(), record.appendTime());
      decision = decide(record, genesis, now);
    }
    progress = new Progress(record.offset(), record.appendTime(), record.checksum(), now);
    state.progress().put(State.ONLY, progress);
    return decision;
  }

  /** How far a record moves the log's clock, given its timestamp and its predecessor's. */
  public static long clockStep(long previousAppendTime, long appendTime) {
    return Math.max(0, Math.min(appendTime - previousAppendTime, MAX_CLOCK_STEP_MS));
  }

  /** Adopts the record if it is a valid genesis. Every record before the genesis is ignored. */
  private void adoptGenesis(LogRecord record) {
    try {
      List<Command> commands = schemas.decode(record).getCommands();
      Command first = commands.size() == 1 ? commands.get(0) : null;
      if (first != null
          && first.getKind() == CommandKind.GENESIS
          && Validation.problem(first, RuleVersion.defaultLimits()) == null) {
        schemas.bind(record, first.getGenesis().getSettings());
        save(first.getGenesis());
        restoring.begin(first.getGenesis());
      }
    } catch (Unreadable ignored) {
      // No refusal can be sent, because the reply and event schema ids come from the genesis.
    }
  }

  private Decision decide(LogRecord record, Genesis genesis, long now) {
    long position = genesis.getBase() + record.offset();
    if (position > Protocol.MAX_TOKEN) {
      throw new CannotDecideException("this namespace has used up its tokens: start a new one");
    }
    var step = new Step(position, record.appendTime(), now, Envelope.address(record), observer);
    int commands = 0;
    try {
      step.requestId = Envelope.requestId(record);
      Envelope.requireValidAddress(record);
      if (record.headers().containsKey(Protocol.HELLO_HEADER) && record.value() == null) {
        step.answerHello(schemas.shipped(genesis.getSettings()));
      } else {
        Request request = schemas.decode(record);
        Validation.requireValid(request, step.requestId, genesis.getSettings().getLimits());
        schemas.bind(record, null);
        commands = request.getCommands().size();
        answer(request, step, genesis);
      }
    } catch (Unreadable e) {
      step.refuseUnread(e);
    }
    resources.sweep(step, SWEEP + commands);
    requests.forgetSome(now);
    tickets.forgetSome(now);
    return step.decision();
  }

  private void answer(Request request, Step step, Genesis genesis) {
    step.begin(request);
    List<Command> commands = request.getCommands();
    List<Outcome> outcomes = new ArrayList<>(commands.size());
    RequestDeduplicator.Attempt attempt = requests.attempt(request, step);
    Reply first = attempt.first();
    for (Command command : commands) {
      if (attempt.reused()) {
        outcomes.add(step.report(command, Outcomes.refused(Code.REQUEST_ID_REUSED)));
      } else if (first == null || Validation.isRead(command)) {
        outcomes.add(step.report(command, run(command, step, genesis)));
      } else {
        outcomes.add(first.getOutcomes().get(outcomes.size()));
      }
    }
    attempt.remember(step.answer(outcomes, first));
  }

  private Outcome run(Command command, Step step, Genesis genesis) {
    Outcome problem = Validation.problem(command, genesis.getSettings().getLimits());
    if (problem != null) {
      return problem;
    }
    return switch (command.getKind()) {
      case TICK -> Outcomes.of(OutcomeKind.APPLIED);
      case GENESIS -> Outcomes.refused(Code.INVALID, "the log already has its genesis");
      case CONFIGURE -> configure(command.getSettings(), genesis);
      case RESTORE_TOKEN, RESTORE_ENTRY, OPEN -> restoring.run(command, step, genesis);
      default -> {
        if (!restoring.isOpen()) {
          yield Outcomes.refused(Code.INVALID, "the restore of this namespace has not finished");
        }
        Limits limits = genesis.getSettings().getLimits();
        yield Validation.hasOneResource(command)
            ? resources.with(command.getResource(), step, one -> run(command, one, step, limits))
            : runOnSeveral(command, step, limits);
      }
    };
  }

  private Outcome runOnSeveral(Command command, Step step, Limits limits) {
    return switch (command.getKind()) {
      case ACQUIRE_ANY -> choices.acquireAny(command, step, limits);
      case ACQUIRE_HANDED -> choices.acquireHanded(command, step);
      case ACQUIRE_ALL -> sets.acquire(command, step, limits);
      case RENEW -> sets.renew(command, command.getToken(), step, OutcomeKind.RENEWED);
      case RELEASE ->
          sets.release(
              command,
              Validation.withdrawsAChoice(command)
                  ? choices.chosenBy(command.getTicket(), step)
                  : command.getResources(),
              step);
      default -> throw new AssertionError(command.getKind());
    };
  }

  private Outcome run(Command command, Resource resource, Step step, Limits limits) {
    return switch (command.getKind()) {
      case ACQUIRE -> leases.acquire(command, resource, step, limits);
      case RENEW -> leases.renew(command, resource, step);
      case RELEASE -> leases.release(command, resource, step);
      case INSPECT -> leases.inspect(command, resource, step);
      case REVOKE -> leases.revoke(command, resource);
      case TRANSFER -> leases.transfer(command, resource, step, limits);
      case WRITE, DELETE -> entries.change(command, resource, step);
      case READ -> entries.read(command, step);
      default -> throw new AssertionError(command.getKind());
    };
  }

  /** Changes the settings. New limits apply to later commands; live leases keep their terms. */
  private Outcome configure(@Nullable Settings wanted, Genesis genesis) {
    if (wanted != null && !schemas.areShipped(wanted)) {
      return Outcomes.refused(Code.INVALID, "a schema id is not bound to the shipped schema");
    }
    Settings settings = wanted == null ? genesis.getSettings() : wanted;
    save(new Genesis(genesis.getTopicId(), genesis.getBase(), settings));
    Outcome outcome = Outcomes.of(OutcomeKind.APPLIED);
    outcome.setValue(ByteBuffer.wrap(RuleVersion.SETTINGS.encode(settings)));
    return outcome;
  }

  private void save(Genesis current) {
    genesis = current;
    state.genesis().put(State.ONLY, current);
  }
}
